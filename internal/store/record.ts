/**
 * Pages and positions as stored records. docs/buffer-format.md gives the bytes.
 *
 * A page is first flattened into cells, which msgpackr packs. To deliver it from memory, it is revived from those same
 * cells, or reused if flattening changed nothing. So it cannot differ from one that was read back from the disk.
 */
import { randomBytes } from 'node:crypto';
import type * as Msgpackr from 'msgpackr';
import type { ByteWriter } from '../core/base/bytes.ts';
import { lazyPackage } from '../core/base/modules.ts';
import { Identity, type KeptPage, type Origin } from '../core/message/identity.ts';
import { Message, type Batch, type Metadata, type SourceText } from '../core/message/message.ts';
import { shapeOf, type Shape } from '../core/message/shape.ts';
import type { Value } from '../core/message/value.ts';
import { joined } from '../runtime/flow/each-alone.ts';
import { Flattener, revive, type Cell } from './cells.ts';
import { beginRecord, ENVELOPE_BYTES, versionOf } from './envelope.ts';
import { MessageFlattener, MessageReviver, type Payloads } from './message-cells.ts';
import { asJsonRow } from './row-cells.ts';

const msgpackr = lazyPackage<typeof Msgpackr>('msgpackr');

const RUN_BYTES = 8;

export interface Page {
  readonly batches: readonly Batch[];
  /** The name that it was first stored under. */
  readonly stamp: string;
  /** For what is left of a page: the seat of each batch's first message. */
  readonly seats?: readonly number[] | undefined;
  /** For a dead letter: the list of processors that a replay sends it through. */
  readonly entrance?: string | undefined;
}

export interface WrittenPage {
  readonly stamp: string;
  /** Whether something was nested too deep to keep. */
  readonly cut: boolean;
  /** The batches as they will be once they are read back. Call it once. */
  asStored(): readonly Batch[];
}

/** Pairs: so many batches, of so many messages each. */
type Sizes = number[];
type PageCell = [
  name: string,
  sizes: Sizes,
  messages: Cell[],
  entrance: string | null,
  stamp?: string,
  seats?: number[],
];

export class Records {
  private readonly packr = new (msgpackr().Packr)({ useRecords: false });
  /** Ids start again from an earlier point when a copy of the file is restored. Names made of this do not. */
  private readonly run = randomBytes(2 * RUN_BYTES).toString('hex');
  private pages = 0;

  /** A page that is the rest of `whole` keeps its messages' seats. */
  writePage(
    out: ByteWriter,
    { batches, entrance }: Pick<Page, 'batches' | 'entrance'>,
    payloads: Payloads,
    whole?: KeptPage,
  ): WrittenPage {
    const messages = joined(batches);
    const flattener = new MessageFlattener();
    const origin = { name: `${this.run}-${++this.pages}-` };
    const [sizes, cells] = [sizesOf(batches), flattener.messages(messages, payloads)];
    beginRecord(out, messages[0]?.archive?.deferred?.compression);
    const cell: PageCell = [origin.name, sizes, cells, entrance ?? null];
    if (whole)
      cell.push(
        whole.stamp,
        batches.map((batch) => batch[0]!.identity.seat),
      );
    out.bytes(this.pack(flattener, cell as Cell));
    return {
      stamp: origin.name,
      cut: flattener.cut,
      asStored: () =>
        flattener.changed || !messages.every(isKeptWhole)
          ? inSizes(new MessageReviver([...flattener.shapes.keys()]).messages(cells, origin), sizes)
          : reused(batches, origin),
    };
  }

  /** Reads an unsealed record. `place` names a row of format 1, and `replay` is the origin of a dead letter's messages. */
  readPage(record: Buffer, { place, replay }: { place?: { fileId: string; id: number }; replay?: Origin } = {}): Page {
    if (versionOf(record) === 1)
      return {
        batches: [this.readBatch(record, place, replay)],
        stamp: record.toString('hex', ENVELOPE_BYTES, ENVELOPE_BYTES + RUN_BYTES),
      };
    const [shapes, cell] = this.unpack(record.subarray(ENVELOPE_BYTES));
    const [name, sizes, cells, entrance, stamp = name, seats] = cell as PageCell;
    const batches = inSizes(new MessageReviver(shapes, replay).messages(cells, { name }), sizes);
    return { batches, stamp, seats, entrance: entrance ?? undefined };
  }

  writeValue(out: ByteWriter, value: Value): void {
    const flattener = new Flattener();
    beginRecord(out);
    out.bytes(this.pack(flattener, flattener.cell(value, false)));
  }

  readValue(record: Buffer): Value {
    return this.unpackValue(record.subarray(ENVELOPE_BYTES));
  }

  /** In format 1, a row is a page of one batch, after its run and its first message's metadata. */
  private readBatch(record: Buffer, place: { fileId: string; id: number } | undefined, replay?: Origin): Batch {
    const lengthAt = ENVELOPE_BYTES + RUN_BYTES;
    const listAt = lengthAt + 4 + record.readUInt32BE(lengthAt);
    const name = place && `${place.fileId}${record.toString('hex', ENVELOPE_BYTES, lengthAt)}-${place.id}-`;
    const metadata = this.unpackValue(record.subarray(lengthAt + 4, listAt)) as Metadata;
    const [shapes, cells] = this.unpack(record.subarray(listAt));
    return new MessageReviver(shapes, replay).messages(cells as Cell[], { name }, metadata);
  }

  private unpackValue(section: Buffer): Value {
    const [shapes, cell] = this.unpack(section);
    return revive(cell, shapes);
  }

  /** The bytes are good until the next call. */
  private pack({ shapes }: Flattener, cell: Cell): Buffer {
    return this.packr.pack([[...shapes.keys()].map(({ keys }) => keys), cell], msgpackr().RESET_BUFFER_MODE);
  }

  private unpack(section: Buffer): [Shape[], Cell] {
    const [keys, cell] = this.packr.unpack(section) as [string[][], Cell];
    return [keys.map(shapeOf), cell];
  }
}

function sizesOf(batches: readonly Batch[]): Sizes {
  const sizes: Sizes = [];
  for (const { length } of batches) {
    if (sizes[sizes.length - 1] === length) sizes[sizes.length - 2]!++;
    else sizes.push(1, length);
  }
  return sizes;
}

function inSizes(messages: Batch, sizes: Sizes): Batch[] {
  const batches: Batch[] = [];
  for (let at = 0, start = 0; at < sizes.length; at += 2) {
    const size = sizes[at + 1]!;
    for (let left = sizes[at]!; left > 0; left--, start += size)
      batches.push(size === 1 ? [messages[start]!] : messages.slice(start, start + size));
  }
  return batches;
}

/** Each message lets go of its request and of what it was made from, and has the name that it is stored under. */
function reused(batches: readonly Batch[], page: Origin): readonly Batch[] {
  let place = 0;
  let rows: { source: SourceText; asJson: ReturnType<typeof asJsonRow> } | undefined;
  const reuse = (message: Message): Message => {
    const { raw, archive, source } = message;
    const { columns } = message.identity.origin;
    if (columns !== page.columns) page = { name: page.name, columns };
    const identity = storedIdentity(message.identity, page, place++);
    if (source === undefined) {
      const value = message.isStructured ? message.value : undefined;
      return Message.restored(
        raw,
        value,
        message.metadata,
        undefined,
        identity,
        archive && { ...archive, stored: true },
      );
    }
    if (rows?.source !== source) rows = { source, asJson: asJsonRow(source) };
    return rows.asJson(message, identity);
  };
  return batches.map((batch) => {
    if (batch.length !== 1) return batch.map(reuse);
    const message = reuse(batch[0]!);
    return message === batch[0] ? batch : [message];
  });
}

function storedIdentity(identity: Identity, page: Origin, place: number): Identity {
  const { origin, parents } = identity;
  if (parents.length === 0 && origin.name !== undefined && origin.page === undefined) return identity;
  const { name } = identity;
  return name === undefined ? Identity.at(page, place) : Identity.at({ name, columns: page.columns }, '');
}

function isKeptWhole({ archive }: Message): boolean {
  return (
    archive === undefined || (archive.deferred !== undefined && archive.members.every((member) => !member.archive))
  );
}

/** How many messages some batches stand for: an archive counts as its members. */
export function countRows(batches: readonly Batch[]): number {
  let total = 0;
  for (const batch of batches) for (const message of batch) total += message.archive?.members.length || 1;
  return total;
}
