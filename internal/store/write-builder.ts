import { ByteWriter } from '../core/base/bytes.ts';
import { FatalError } from '../core/base/errors.ts';
import { KIB, MIB } from '../core/base/units.ts';
import type { DeadLetter, Progress } from '../core/component/transaction.ts';
import type { Batch } from '../core/message/message.ts';
import { DEEPEST } from './cells.ts';
import { LARGEST_RECORD } from './envelope.ts';
import type { Write } from './protocol.ts';
import { countRows, type Records, type WrittenBatch } from './record.ts';

const USUAL_BYTES = 64 * KIB;

/** Encodes rows, positions and dead letters into one `Write` after another. */
export class WriteBuilder {
  private out = new ByteWriter(USUAL_BYTES);
  private rows: number[] = [];
  private positions: Write['positions'][number][] = [];
  private letters: Write['letters'][number][] = [];

  constructor(
    private readonly records: Records,
    private readonly component: string,
  ) {}

  get byteLength(): number {
    return this.out.length;
  }

  /** Undefined if the batch cannot be kept whole, and became a dead letter instead. */
  addRow(batch: Batch): WrittenBatch | undefined {
    const start = this.out.length;
    const flat = this.records.writeBatch(this.out, batch, 'as JSON');
    if (this.out.length - start > LARGEST_RECORD) {
      const limit = `${LARGEST_RECORD / MIB} MiB`;
      throw new FatalError(`A batch is larger than the ${limit} that a buffer's row can hold. Use smaller batches.`);
    }
    if (!flat.cut) {
      this.rows.push(start, this.out.length, countRows(batch));
      return flat;
    }
    this.out.length = start;
    const reason = `it is nested more than ${DEEPEST} levels deep, and what lies deeper was not kept`;
    this.addLetter({ batch, stage: 'buffer', component: this.component, reason });
    return undefined;
  }

  addProgress({ positions, badRows }: Progress): void {
    for (const { source, key, value } of positions) {
      const start = this.out.length;
      if (value !== undefined) this.records.writeValue(this.out, value);
      this.positions.push({ source, key, record: value === undefined ? undefined : [start, this.out.length] });
    }
    for (const letter of badRows) this.addLetter(letter);
  }

  finish(): Write {
    const { rows, positions, letters } = this;
    const write = { bytes: new Uint8Array(this.out.view()), rows, positions, letters };
    if (this.out.length > 4 * MIB) this.out = new ByteWriter(USUAL_BYTES);
    this.out.length = 0;
    [this.rows, this.positions, this.letters] = [[], [], []];
    return write;
  }

  private addLetter({ batch, entrance, ...cause }: DeadLetter): void {
    const start = this.out.length;
    this.records.writeBatch(this.out, batch, 'exact', entrance);
    this.letters.push({ ...cause, messages: countRows(batch), record: [start, this.out.length] });
  }
}
