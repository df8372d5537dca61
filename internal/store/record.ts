/**
 * Batches and positions as stored records. docs/buffer-format.md gives the bytes.
 *
 * A batch is first flattened into cells, which msgpackr packs. To deliver it from memory, it is revived from those same
 * cells, or reused if flattening changed nothing. So it cannot differ from one that was read back from the disk.
 */
import { randomBytes } from 'node:crypto';
import type * as Msgpackr from 'msgpackr';
import type { ByteWriter } from '../core/base/bytes.ts';
import { lazyPackage } from '../core/base/modules.ts';
import { Identity, type Origin } from '../core/message/identity.ts';
import { Message, NO_METADATA, type Batch, type Metadata } from '../core/message/message.ts';
import type { Value } from '../core/message/value.ts';
import { Flattener, revive, type Cell } from './cells.ts';
import { beginRecord, ENVELOPE_BYTES } from './envelope.ts';
import { flattenMessages, reviveMessages, type Payloads } from './message-cells.ts';
import { Shapes, type Shape } from './shapes.ts';

const msgpackr = lazyPackage<typeof Msgpackr>('msgpackr');

const RUN_BYTES = 8;
const HEAD_AT = ENVELOPE_BYTES + RUN_BYTES + 4;

export interface FlatBatch {
  /** The run of Tiffin that wrote it. */
  readonly run: string;
  /** The first message's. */
  readonly metadata: Metadata;
  readonly shapes: readonly Shape[];
  readonly cells: Cell[];
  /** For a dead letter: the list of processors that a replay sends it through. */
  readonly entrance?: string | undefined;
}

export interface WrittenBatch extends FlatBatch {
  /** Whether something was nested too deep to keep. */
  readonly cut: boolean;
  readonly changed: boolean;
}

/** The start of a batch's body: its run and its first message's metadata. Neighbouring records often have the same. */
interface Head {
  readonly bytes: Buffer;
  readonly run: string;
  readonly metadata: Metadata;
}

export class Records {
  private readonly packr = new (msgpackr().Packr)({ useRecords: false });
  private readonly shapes = new Shapes();
  /** Row ids start again from an earlier point when a copy of the file is restored. This does not. */
  private readonly runBytes = randomBytes(RUN_BYTES);
  private readonly run = this.runBytes.toString('hex');
  private written: { metadata: Metadata; packed: Buffer; cut: boolean } | undefined;
  private read: Head | undefined;

  writeBatch(out: ByteWriter, batch: Batch, payloads: Payloads, entrance?: string): WrittenBatch {
    const metadata = batch[0]?.metadata ?? NO_METADATA;
    if (this.written?.metadata !== metadata) this.written = { metadata, ...this.packValue(metadata) };
    const flattener = new Flattener(this.shapes);
    const cells = flattenMessages(flattener, batch, metadata, payloads);

    beginRecord(out, batch[0]?.archive?.deferred?.compression);
    out.bytes(this.runBytes);
    out.length = out.reserve(4).writeUInt32BE(this.written.packed.length, out.length);
    out.bytes(this.written.packed);
    out.bytes(this.pack(flattener, cells, entrance));
    const { shapes, cut, changed } = flattener;
    return { run: this.run, metadata, shapes, cells, cut: cut || this.written.cut, changed };
  }

  /** Reads the unsealed record between `start` and `end`. */
  readBatch(bytes: Buffer, start = 0, end = bytes.length): FlatBatch {
    const headStart = start + ENVELOPE_BYTES;
    const headEnd = start + HEAD_AT + bytes.readUInt32BE(start + HEAD_AT - 4);
    if (this.read?.bytes.compare(bytes, headStart, headEnd) !== 0) {
      this.read = {
        bytes: bytes.subarray(headStart, headEnd),
        run: bytes.toString('hex', headStart, headStart + RUN_BYTES),
        metadata: this.unpackValue(bytes, start + HEAD_AT, headEnd) as Metadata,
      };
    }
    const [shapes, cells, entrance] = this.unpack(bytes, headEnd, end);
    return { run: this.read.run, metadata: this.read.metadata, shapes, cells: cells as Cell[], entrance };
  }

  writeValue(out: ByteWriter, value: Value): void {
    beginRecord(out);
    out.bytes(this.packValue(value).packed);
  }

  readValue(record: Buffer): Value {
    return this.unpackValue(record, ENVELOPE_BYTES, record.length);
  }

  private packValue(value: Value): { packed: Buffer; cut: boolean } {
    const flattener = new Flattener(this.shapes);
    return { packed: this.pack(flattener, flattener.cell(value, false)), cut: flattener.cut };
  }

  private unpackValue(bytes: Buffer, start: number, end: number): Value {
    const [shapes, cell] = this.unpack(bytes, start, end);
    return revive(cell, shapes);
  }

  private pack({ shapes }: Flattener, cell: Cell, entrance?: string): Buffer {
    return this.packr.pack([shapes.map((shape) => shape.names), cell, ...(entrance === undefined ? [] : [entrance])]);
  }

  private unpack(bytes: Buffer, start: number, end: number): [Shape[], Cell, string | undefined] {
    const [names, cell, entrance] = this.packr.unpack(bytes, { start, end }) as [string[][], Cell, string?];
    return [names.map((list) => this.shapes.of(list)), cell, entrance];
  }
}

/** Uses `flat` up. */
export function reviveBatch(flat: FlatBatch, origin?: Origin): Batch {
  return reviveMessages(flat.cells, flat.shapes, flat.metadata, origin);
}

/** What `batch` will be once it is read back. Uses `written` up. */
export function asStored(batch: Batch, written: WrittenBatch, origin?: Origin): Batch {
  if (written.changed || !batch.every(isKeptWhole)) return reviveBatch(written, origin);
  return batch.map((message, place) => {
    const { raw, metadata, archive } = message;
    const value = message.isStructured ? message.value : undefined;
    return Message.restored(
      raw,
      value,
      metadata,
      undefined,
      Identity.at(origin, place),
      archive && { ...archive, stored: true },
    );
  });
}

function isKeptWhole({ archive }: Message): boolean {
  return (
    archive === undefined || (archive.deferred !== undefined && archive.members.every((member) => !member.archive))
  );
}

/** How many messages a batch stands for: an archive counts as its members. */
export function countRows(batch: Batch): number {
  let total = 0;
  for (const message of batch) total += message.archive?.members.length || 1;
  return total;
}
