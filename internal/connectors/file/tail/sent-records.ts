import type { SourcePositions } from '../../../core/component/context.ts';
import type { Position } from '../../../core/component/transaction.ts';
import { shortHash } from './position.ts';

/** The name of a record: hashes of its key and of all of it. */
export function recordName(key: string, content: string): string {
  return `${shortHash(key)}.${shortHash(content)}`;
}

const keyPart = (name: string): string => name.slice(0, name.indexOf('.'));

/** The records of a file that is followed by `key` which have been sent, and are not yet known to have left it. */
export class SentRecords {
  /** For each record, the last scan that met it. */
  private readonly lastMet = new Map<string, number>();
  private missingSince = new Map<string, number>();
  private scan = 0;

  constructor(
    private readonly fileId: string,
    private readonly positions: SourcePositions,
    /** Takes each change to what is stored. */
    private readonly store: (change: Position) => void,
  ) {}

  get isEmpty(): boolean {
    return this.lastMet.size === 0;
  }

  names(): Iterable<string> {
    return this.lastMet.keys();
  }

  restore(name: string): void {
    this.lastMet.set(name, this.scan);
  }

  beginScan(): void {
    this.scan++;
  }

  /** Whether the record is new. */
  meet(name: string): boolean {
    const isNew = !this.lastMet.has(name);
    this.lastMet.set(name, this.scan);
    if (isNew) this.store(this.positions.put(`record/${this.fileId}/${name}`, true));
    return isNew;
  }

  /**
   * After a whole scan, forgets the records that it did not meet. One whose key is gone too may only be missing because
   * the file is being written anew, so it is given `patience`. Returns whether any is still being waited for.
   */
  endScan(patience: number): boolean {
    const absent: string[] = [];
    for (const [name, scan] of this.lastMet) if (scan !== this.scan) absent.push(name);
    const keys = new Set<string>();
    if (absent.length > 0) for (const [name, scan] of this.lastMet) if (scan === this.scan) keys.add(keyPart(name));
    const now = performance.now();
    const missing = new Map<string, number>();
    for (const name of absent) {
      const since = this.missingSince.get(name) ?? now;
      if (keys.has(keyPart(name)) || now - since >= patience) this.forget(name);
      else missing.set(name, since);
    }
    this.missingSince = missing;
    return missing.size > 0;
  }

  forgetAll(): void {
    for (const name of this.names()) this.forget(name);
  }

  private forget(name: string): void {
    this.lastMet.delete(name);
    this.store(this.positions.remove(`record/${this.fileId}/${name}`));
  }
}
