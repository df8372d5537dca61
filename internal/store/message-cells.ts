/** A list of messages as one run of cells. Each message is its flags, then whichever parts they announce. */
import type { Columns } from '../core/message/columns.ts';
import { Identity, type Origin } from '../core/message/identity.ts';
import { Message, NO_METADATA, type Archive, type Batch, type Metadata } from '../core/message/message.ts';
import type { Shape } from '../core/message/shape.ts';
import type { Value, ValueObject } from '../core/message/value.ts';
import { deferArchive } from '../formats/archives/binary-archive.ts';
import { Flattener, revive, type Cell } from './cells.ts';
import { FlagCells, type FlagCell } from './flag-cells.ts';
import { columnsOfRows, endOfRows, flattenRows, reviveRows, storedRecipe, type RowsCell } from './row-cells.ts';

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
/** It has a name of its own. Without one, it is named for its page and its place there. */
const NAMED = 64;
/** It stands for several rows of a table, whose text takes the payload's place. */
const ROWS = 128;
/** Its source's columns are not those of the message before. Rows of a table have theirs from their recipe. */
const COLUMNS = 256;

/** How payloads are kept: as they are, as JSON would leave them, or not at all. */
export type Payloads = 'exact' | 'as JSON' | 'none';

/** Serves one record. */
export class MessageFlattener extends Flattener {
  private readonly flags = new FlagCells();
  private recipe: ValueObject | undefined;

  /** `before` is the metadata that the first message is compared with. */
  messages(messages: Batch, payloads: Payloads, before: Metadata = NO_METADATA): Cell[] {
    const cells: Cell[] = [];
    let previous = before;
    let lastOrigin: string | undefined;
    let lastColumns: Columns | undefined;
    for (let index = 0; index < messages.length;) {
      const message = messages[index]!;
      const { metadata, flag, archive, identity } = message;
      const [source, deferred] = payloads === 'none' ? [] : [message.source, archive?.deferred];
      const isValue = payloads !== 'none' && !source && message.isStructured;
      const credentials = identity.origin.credentials?.stored;
      const isRead = identity.parents.length === 0;
      const origin = payloads === 'none' ? undefined : isRead ? identity.origin.name : identity.name;
      const columns = source || payloads === 'none' ? lastColumns : identity.origin.columns;
      cells.push(
        (metadata === previous ? 0 : METADATA) |
          (flag ? ERROR : 0) |
          (archive ? MEMBERS : 0) |
          (isValue ? STRUCTURED : 0) |
          (deferred ? DEFERRED : 0) |
          (credentials ? CREDENTIALS : 0) |
          (origin === undefined ? 0 : NAMED) |
          (source ? ROWS : 0) |
          (columns === lastColumns ? 0 : COLUMNS),
      );
      if (columns !== lastColumns) cells.push(JSON.stringify((lastColumns = columns) ?? null));
      if (metadata !== previous) cells.push(this.metadata(metadata, previous));
      if (credentials) cells.push(this.cell(credentials, false));
      if (origin !== undefined) cells.push(origin === lastOrigin ? null : origin, isRead ? identity.place : '');
      if (flag) cells.push(this.flags.flatten(flag, (held) => this.messages(held, 'exact')));
      if (archive) cells.push(this.messages(archive.members, deferred ? payloads : 'none', metadata));
      this.changed ||= flag !== undefined || credentials !== undefined;

      const end = source ? endOfRows(messages, index) : index + 1;
      if (source) cells.push(this.rows(messages.slice(index, end), payloads));
      else if (deferred)
        cells.push(deferred.compression ? [deferred.compression.algorithm, deferred.compression.level] : []);
      else if (isValue) cells.push(this.cell(message.value, payloads === 'as JSON'));
      else cells.push(payloads === 'none' ? '' : message.raw!);
      [previous, lastOrigin, index] = [metadata, origin ?? lastOrigin, end];
    }
    return cells;
  }

  private rows(rows: Batch, payloads: Payloads): RowsCell {
    const before = this.recipe;
    const source = rows[0]!.source!;
    return flattenRows(rows, (this.recipe = payloads === 'as JSON' ? storedRecipe(source) : source.recipe), before);
  }
}

/** Serves one record. With `replay`, every message has that origin, whatever name it had. */
export class MessageReviver {
  private readonly flags = new FlagCells();
  private recipe = '';

  constructor(
    private readonly shapes: readonly Shape[],
    private readonly replay?: Origin,
  ) {}

  /** Uses `cells` up. `page` is the origin of those that have no name. */
  messages(cells: Cell[], page?: Origin, before: Metadata = NO_METADATA): Message[] {
    const { shapes, replay } = this;
    const messages: Message[] = [];
    let metadata = before;
    let named: Origin | undefined;
    let columns: Columns | undefined;
    let last: { of: Origin | undefined; origin: Origin } | undefined;
    for (let at = 0; at < cells.length;) {
      const flags = cells[at++] as number;
      if (flags & COLUMNS) columns = columnsIn(cells[at++] as string);
      if (flags & METADATA) metadata = revive(cells[at++]!, shapes, metadata) as Metadata;
      const stored = flags & CREDENTIALS ? (revive(cells[at++]!, shapes) as Metadata) : undefined;
      const name = flags & NAMED ? (cells[at++] as string | null) : null;
      const place = flags & NAMED ? (cells[at++] as number | string) : messages.length;
      if (name !== null) named = { name };
      const shared = replay ?? (flags & NAMED ? named : page);
      const own = stored ? { ...shared, credentials: { all: stored, stored } } : shared;
      if (flags & ROWS) {
        const [recipe, text, steps] = cells[at++] as RowsCell;
        const origin = { ...own, columns: columnsOfRows((this.recipe = recipe ?? this.recipe)) };
        const identify = (distance?: number): Identity =>
          Identity.at(origin, distance === undefined ? messages.length : (place as number) + distance);
        reviveRows([this.recipe, text, steps], metadata, identify, messages);
        continue;
      }

      if (columns && (last?.of !== own || last?.origin.columns !== columns))
        last = { of: own, origin: { ...own, columns } };
      const identity = Identity.at(columns ? last!.origin : own, place);
      const flag =
        flags & ERROR ? this.flags.revive(cells[at++] as FlagCell, identity, (held) => this.messages(held)) : undefined;
      const members = flags & MEMBERS ? this.messages(cells[at++] as Cell[], undefined, metadata) : undefined;
      const payload = cells[at++]!;
      let archive: Archive | undefined = members && { members, stored: true };
      let raw: Uint8Array | string | undefined;
      let value: Value | undefined;
      if (flags & DEFERRED) archive = deferredArchive(members!, payload as [string?, number?]);
      else if (flags & STRUCTURED) value = revive(payload, shapes);
      else raw = payload as Uint8Array | string;
      messages.push(Message.restored(raw, value, metadata, flag, identity, archive));
    }
    return messages;
  }
}

let lastRead: { text: string; columns: Columns | undefined } | undefined;

/** The same text gives the same list, so that an output sees at a glance that nothing has changed. */
function columnsIn(text: string): Columns | undefined {
  if (text !== lastRead?.text) lastRead = { text, columns: (JSON.parse(text) as Columns | null) ?? undefined };
  return lastRead.columns;
}

function deferredArchive(members: Batch, [algorithm, level]: [string?, number?]): Archive {
  const compression = algorithm === undefined ? undefined : { algorithm, level: level! };
  return { members, stored: true, deferred: deferArchive(members, compression) };
}
