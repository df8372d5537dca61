/** A list of messages as one run of cells. Each message is its flags, then whichever parts they announce. */
import { deferArchive } from '../codec/binary-archive.ts';
import { Message, type Archive, type Batch, type Metadata, type StoredRow } from '../message/message.ts';
import type { Value } from '../message/value.ts';
import { revive, type Cell, type Flattener } from './cells.ts';
import type { Shape } from './shapes.ts';

/** Without it, the message has the metadata of the one before. */
const METADATA = 1;
const ERROR = 2;
/** It is an archive, and its members follow. */
const MEMBERS = 4;
/** The payload is a value. */
const STRUCTURED = 8;
/** The payload is the members themselves; the algorithm and level of their compression take its place. */
const DEFERRED = 16;

/** How payloads are kept: as they are, as JSON would leave them, or not at all. */
export type Payloads = 'exact' | 'as JSON' | 'none';

/** `before` is the metadata that the first message is compared with. */
export function flattenMessages(flattener: Flattener, batch: Batch, before: Metadata, payloads: Payloads): Cell[] {
  const cells: Cell[] = [];
  let previous = before;
  for (const message of batch) {
    const { metadata, error, archive } = message;
    const deferred = payloads === 'none' ? undefined : archive?.deferred;
    const structured = payloads !== 'none' && message.isStructured;
    cells.push(
      (metadata === previous ? 0 : METADATA) |
        (error === undefined ? 0 : ERROR) |
        (archive ? MEMBERS : 0) |
        (structured ? STRUCTURED : 0) |
        (deferred ? DEFERRED : 0),
    );
    if (metadata !== previous) cells.push(flattener.metadata(metadata, previous));
    if (error !== undefined) cells.push(error);
    if (archive) cells.push(flattenMessages(flattener, archive.members, metadata, deferred ? payloads : 'none'));

    if (deferred) cells.push(deferred.compression ? [deferred.compression.algorithm, deferred.compression.level] : []);
    else if (structured) cells.push(flattener.cell(message.value, payloads === 'as JSON'));
    else cells.push(payloads === 'none' ? '' : message.raw!);
    previous = metadata;
  }
  return cells;
}

/** Uses `cells` up. */
export function reviveMessages(cells: Cell[], shapes: readonly Shape[], before: Metadata, row?: StoredRow): Message[] {
  const batch: Message[] = [];
  let metadata = before;
  for (let at = 0; at < cells.length;) {
    const flags = cells[at++] as number;
    if (flags & METADATA) metadata = revive(cells[at++]!, shapes, metadata) as Metadata;
    const error = flags & ERROR ? (cells[at++] as string) : undefined;
    const members = flags & MEMBERS ? reviveMessages(cells[at++] as Cell[], shapes, metadata) : undefined;
    const payload = cells[at++]!;

    let archive: Archive | undefined = members && { members, stored: true };
    let raw: Uint8Array | string | undefined;
    let value: Value | undefined;
    if (flags & DEFERRED) archive = deferredArchive(members!, payload as [string?, number?]);
    else if (flags & STRUCTURED) value = revive(payload, shapes);
    else raw = payload as Uint8Array | string;
    batch.push(Message.restored(raw, value, metadata, error, row, archive));
  }
  // A grown array has room for many more, which would be held for as long as the row is.
  return batch.length === 1 ? [batch[0]!] : batch;
}

function deferredArchive(members: Batch, [algorithm, level]: [string?, number?]): Archive {
  const compression = algorithm === undefined ? undefined : { algorithm, level: level! };
  return { members, stored: true, deferred: deferArchive(members, compression) };
}
