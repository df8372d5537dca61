/** A list of messages as one run of cells. Each message is its flags, then whichever parts they announce. */
import { Fault, type Failed, type Flag, type Held } from '../core/message/fault.ts';
import { Identity, type Origin } from '../core/message/identity.ts';
import { Message, NO_METADATA, type Archive, type Batch, type Metadata } from '../core/message/message.ts';
import type { Value } from '../core/message/value.ts';
import { deferArchive } from '../formats/archives/binary-archive.ts';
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
/** Credentials that the config reads behind the store. */
const CREDENTIALS = 32;

/** How payloads are kept: as they are, as JSON would leave them, or not at all. */
export type Payloads = 'exact' | 'as JSON' | 'none';

/** `before` is the metadata that the first message is compared with. */
export function flattenMessages(flattener: Flattener, batch: Batch, before: Metadata, payloads: Payloads): Cell[] {
  const cells: Cell[] = [];
  let previous = before;
  for (const message of batch) {
    const { metadata, flag, archive } = message;
    const deferred = payloads === 'none' ? undefined : archive?.deferred;
    const credentials = message.identity.origin.credentials?.stored;
    const structured = payloads !== 'none' && message.isStructured;
    cells.push(
      (metadata === previous ? 0 : METADATA) |
        (flag === undefined ? 0 : ERROR) |
        (archive ? MEMBERS : 0) |
        (structured ? STRUCTURED : 0) |
        (deferred ? DEFERRED : 0) |
        (credentials ? CREDENTIALS : 0),
    );
    if (metadata !== previous) cells.push(flattener.metadata(metadata, previous));
    if (credentials) cells.push(flattener.cell(credentials, false));
    flattener.changed ||= credentials !== undefined;
    if (flag !== undefined) cells.push(flattenFlag(flattener, flag));
    if (archive) cells.push(flattenMessages(flattener, archive.members, metadata, deferred ? payloads : 'none'));

    if (deferred) cells.push(deferred.compression ? [deferred.compression.algorithm, deferred.compression.level] : []);
    else if (structured) cells.push(flattener.cell(message.value, payloads === 'as JSON'));
    else cells.push(payloads === 'none' ? '' : message.raw!);
    previous = metadata;
  }
  return cells;
}

/** Uses `cells` up. */
export function reviveMessages(
  cells: Cell[],
  shapes: readonly Shape[],
  before: Metadata,
  origin?: Origin,
  helds: Held[] = [],
): Message[] {
  const batch: Message[] = [];
  let metadata = before;
  for (let at = 0; at < cells.length;) {
    const flags = cells[at++] as number;
    if (flags & METADATA) metadata = revive(cells[at++]!, shapes, metadata) as Metadata;
    const stored = flags & CREDENTIALS ? (revive(cells[at++]!, shapes) as Metadata) : undefined;
    const identity = Identity.at(stored ? { credentials: { all: stored, stored } } : origin, batch.length);
    const flag = flags & ERROR ? reviveFlag(cells[at++] as FlagCell, identity, shapes, helds) : undefined;
    const members =
      flags & MEMBERS ? reviveMessages(cells[at++] as Cell[], shapes, metadata, undefined, helds) : undefined;
    const payload = cells[at++]!;

    let archive: Archive | undefined = members && { members, stored: true };
    let raw: Uint8Array | string | undefined;
    let value: Value | undefined;
    if (flags & DEFERRED) archive = deferredArchive(members!, payload as [string?, number?]);
    else if (flags & STRUCTURED) value = revive(payload, shapes);
    else raw = payload as Uint8Array | string;
    batch.push(Message.restored(raw, value, metadata, flag, identity, archive));
  }
  // A grown array has room for many more, which would be held for as long as the row is.
  return batch.length === 1 ? [batch[0]!] : batch;
}

function deferredArchive(members: Batch, [algorithm, level]: [string?, number?]): Archive {
  const compression = algorithm === undefined ? undefined : { algorithm, level: level! };
  return { members, stored: true, deferred: deferArchive(members, compression) };
}

type FailedCell = [reason: string] | [reason: string, type: string, label: string, path: string];
/** What a fault holds is written once, and after that named by its place among those of the record. */
type HeldCell = null | number | [entrance: string, messages: Cell[]];
/** Text alone is a failure that nothing has handled. */
type FlagCell = string | [handled: FailedCell] | [last: FailedCell, first: FailedCell, isFinal: boolean, HeldCell];

function flattenFlag(flattener: Flattener, flag: Flag): FlagCell {
  const { cause, held, isHandled, isFinal } = flag.fault;
  flattener.changed = true;
  return isHandled ? [failedCell(flag)] : [failedCell(flag), failedCell(cause), isFinal, flattenHeld(flattener, held)];
}

function failedCell({ reason, source }: Failed): FailedCell {
  return source ? [reason, source.type, source.label, source.path] : [reason];
}

function flattenHeld(flattener: Flattener, held: Held | undefined): HeldCell {
  if (held?.entrance === undefined) return null;
  const place = flattener.helds.get(held);
  if (place !== undefined) return place;
  const messages = flattenMessages(flattener, held.batch, NO_METADATA, 'exact');
  flattener.helds.set(held, flattener.helds.size);
  return [held.entrance, messages];
}

function reviveFlag(cell: FlagCell, identity: Identity, shapes: readonly Shape[], helds: Held[]): Flag {
  const [last, first, isFinal, held] = typeof cell === 'string' ? [[cell] as FailedCell, [cell] as FailedCell] : cell;
  const fault = new Fault(reviveFailed(first ?? last), identity);
  if (first === undefined) fault.handle();
  if (isFinal) fault.finalize();
  if (Array.isArray(held))
    helds.push({ entrance: held[0], batch: reviveMessages(held[1], shapes, NO_METADATA, undefined, helds) });
  if (held !== null && held !== undefined) fault.held = helds.at(typeof held === 'number' ? held : -1);
  return { ...reviveFailed(last), fault };
}

function reviveFailed([reason, type, label, path]: FailedCell): Failed {
  return { reason, source: type === undefined ? undefined : { type, label: label!, path: path! } };
}
