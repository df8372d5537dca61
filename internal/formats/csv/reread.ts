/** Parses the text of a bad row again, under the settings as they are now. */
import { Refusal } from '../../core/base/errors.ts';
import { Identity } from '../../core/message/identity.ts';
import { Message, type Metadata } from '../../core/message/message.ts';
import { isObject, type Value } from '../../core/message/value.ts';
import { layoutSettings, type Dialect } from './dialect.ts';
import { Encoding } from './encoding.ts';
import { isNoteReason } from './judge.ts';
import type { Layout } from './layout.ts';
import { isPartial, Unreadable, type Cursor } from './records.ts';
import { TableReader } from './table-reader.ts';
import type { Table } from './table.ts';

type Remembered = Layout & { readonly settings: string };

/** What a bad row's dead letter needs, since its file may be gone by the time of a replay. */
export function forReplay(table: Table, dialect: Dialect): Metadata {
  return { table: { ...table.learnt, settings: layoutSettings(dialect) } satisfies Remembered };
}

export interface RowRead {
  readonly row: Value;
  readonly cursor: Cursor;
  /** Undefined for a row that was given as JSON. */
  readonly table: Table | undefined;
}

export interface Rereading {
  /** The layout that the letter's file has at its place, if that file is still there. */
  layoutInFile?(letter: Message): Promise<Layout | undefined>;
  /** `metadata` is the letter's, without what only a letter has. */
  metadataOf(metadata: Metadata, read: RowRead): Metadata;
}

/** Gives no rows for a line that is now passed over. Throws a `Refusal` for one that is still bad. */
export function rereader(dialect: Dialect, input: Rereading): (letter: Message, reason: string) => Promise<Message[]> {
  const ofText: Dialect = { ...dialect, encoding: new Encoding('utf-8') };

  return async (letter, reason) => {
    const { table, corrected, offset, ...metadata } = letter.metadata;
    const cursor: Cursor = { offset: Number(offset ?? 0), line: Number(metadata['line'] ?? NaN), after: 'line' };
    const message = (row: Value, from?: Table): Message =>
      letter
        .withValue(row, input.metadataOf(metadata, { row, cursor, table: from }))
        .withIdentity(Identity.at({ ...letter.identity.origin, columns: from?.maker.columns }));
    if (corrected && isJsonObject(letter)) return [message(letter.value)];
    if (!corrected && isPartial(reason)) throw new Refusal(reason);

    const remembered = table as Remembered | undefined;
    const isCurrent = remembered?.settings === layoutSettings(dialect);
    const layout = (isCurrent ? remembered : await input.layoutInFile?.(letter)) ?? adapted(remembered, dialect);
    if (layout === undefined) {
      throw new Refusal(
        'its header is not known, since its file is gone or has changed; give the row as JSON with --payload',
      );
    }

    const rows: Message[] = [];
    const reader = new TableReader(ofText, cursor, {
      layout: corrected || !dialect.detectsNotes ? { ...layout, unitsLine: 0 } : layout,
    });
    const refuse = (_: unknown, why: string): never => {
      throw new Refusal(why);
    };
    try {
      reader.read(letter.bytes, { final: true }, { row: (row) => rows.push(message(row, reader.table)), bad: refuse });
    } catch (error) {
      throw error instanceof Unreadable ? new Refusal(error.message) : error;
    }
    // The lines around it may be what showed it to be a note.
    if (rows.length > 0 && !corrected && dialect.detectsNotes && isNoteReason(reason)) throw new Refusal(reason);
    return rows;
  };
}

function isJsonObject(letter: Message): boolean {
  try {
    return isObject(letter.value);
  } catch {
    return false;
  }
}

/** A layout from other settings still serves, unless those cut its header in another way. */
function adapted(layout: Layout | undefined, { delimiter, headerRow }: Dialect): Layout | undefined {
  if (layout === undefined || (delimiter ?? layout.delimiter) !== layout.delimiter) return undefined;
  return (headerRow === 'none') === (layout.names === null) ? layout : undefined;
}
