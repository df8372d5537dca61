import { createHash } from 'node:crypto';
import { FatalError } from '../../../core/base/errors.ts';
import type { SourcePositions } from '../../../core/component/context.ts';
import { ignoreAck, type DeadLetter, type Position, type Transaction } from '../../../core/component/transaction.ts';
import type { Batch } from '../../../core/message/message.ts';
import { isObject, type Value } from '../../../core/message/value.ts';

const FORMAT = 1;

/** What a position belongs to. The details are stored only as a digest, since a query may hold a secret. */
export interface Fingerprint {
  readonly reads: string;
  readonly digest: string;
}

export function fingerprint(reads: string, details: readonly string[]): Fingerprint {
  const text = [reads, ...details].map((detail) => detail.trim().replace(/\s+/g, ' ')).join('\n');
  return { reads, digest: createHash('sha256').update(text).digest('hex').slice(0, 16) };
}

/** Changes to a source's position, which wait here to travel with its next transaction. */
export class PositionWriter {
  private readonly changes = new Map<string, Position>();

  constructor(private readonly positions: SourcePositions) {}

  get source(): string {
    return this.positions.source;
  }

  get hasChanges(): boolean {
    return this.changes.size > 0;
  }

  put(key: string, value: Value): void {
    this.changes.set(key, this.positions.put(key, value));
  }

  remove(key: string): void {
    this.changes.set(key, this.positions.remove(key));
  }

  transaction(batches: readonly Batch[] = [], badRows: readonly DeadLetter[] = []): Transaction {
    const positions = [...this.changes.values()];
    this.changes.clear();
    return { batches, progress: { positions, badRows }, ack: ignoreAck };
  }

  /** Stores the fingerprint under `key`, or throws if another is there. `cursorKey` names the cursor that it guards. */
  claim(key: string, stored: Value | undefined, now: Fingerprint, cursorKey: string): void {
    if (!isObject(stored)) return this.put(key, { format: FORMAT, ...now });
    if (stored.format !== FORMAT) throw new FatalError('the stored position was written by a newer version of Tiffin');
    if (stored.digest === now.digest) return;
    const change =
      stored.reads === now.reads
        ? `another query of ${now.reads}`
        : `${stored.reads as string}, and the config now names ${now.reads}`;
    throw new FatalError(
      `the stored cursor belongs to ${change}. To start afresh, run: ${this.resetCommand(cursorKey)}. ` +
        `To keep the cursor for the new query, run: ${this.resetCommand(key)}`,
    );
  }

  resetCommand(key: string): string {
    return this.positions.resetCommand(key);
  }
}
