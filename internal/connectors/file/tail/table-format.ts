import { hostname } from 'node:os';
import type { Context } from '../../../core/component/context.ts';
import { jsonText } from '../../../core/message/json-write.ts';
import type { Metadata } from '../../../core/message/message.ts';
import type { Value, ValueObject } from '../../../core/message/value.ts';
import { indexOfName, layoutSettings, type Dialect } from '../../../formats/csv/dialect.ts';
import type { Layout } from '../../../formats/csv/layout.ts';
import { followedMessage, followedRow, rowMessage, Unreadable } from '../../../formats/csv/records.ts';
import { tableReporter, type TableReporter } from '../../../formats/csv/report.ts';
import { forReplay, rereader, type RowRead } from '../../../formats/csv/reread.ts';
import { TableReader } from '../../../formats/csv/table-reader.ts';
import type { Table } from '../../../formats/csv/table.ts';
import { fileLayouts } from '../file-layouts.ts';
import { shortHash } from './position.ts';
import type { Format, ReaderStart, RecordReader } from './settings.ts';

export function tableFormat(dialect: Dialect, key: readonly string[], context: Context): Format {
  const report = tableReporter('csv_tail', dialect, context);
  context.rereads(rereader(dialect, { layoutInFile: fileLayouts(dialect), metadataOf: replayedRow }));
  return {
    name: 'csv_tail',
    settings: layoutSettings(dialect),
    unit: dialect.encoding.unit,
    overwriteAdvice: '; if it is a circular or rewritten file, set key to send only the records that change',
    inspector: 'tiffin inspect',
    keyed: key.length > 0,
    reader: (start) => tableReader(dialect, key, start, report),
    message(row, path, cursor, identity, source, rowId) {
      const line = Number.isNaN(cursor.line) ? null : cursor.line;
      if (source) return followedMessage(row, path, line, identity, source);
      return rowMessage(row, followedRow(path, line, rowId ?? identity.name!), identity);
    },
  };
}

/** A letter's id ends with its offset, as each row's does. One that has no id gets one from where it was read. */
function replayedRow({ path, row_id: id }: Metadata, { row, cursor: { line, offset } }: RowRead): Metadata {
  const start = typeof id === 'string' ? id.replace(/\d+$/, '') : `${shortHash(jsonText([hostname(), path!, row]))}-`;
  return followedRow(path as string, Number.isNaN(line) ? null : line, start + offset);
}

function tableReader(
  dialect: Dialect,
  key: readonly string[],
  start: ReaderStart,
  report: TableReporter,
): RecordReader {
  const asLayout = (stored: Value): Layout | undefined => (stored ?? undefined) as Layout | undefined;
  const reader = new TableReader(dialect, start.cursor, {
    layout: asLayout(start.layout),
    previous: asLayout(start.formerLayout),
    onTable: start.isFirstRead ? (table, before) => report(start.path, table, before) : undefined,
  });
  let keyedTable: Table | undefined;
  let keyNames: string[] = [];
  let addedTo: Table | undefined;
  let added = new Set<string>();

  return {
    read: (bytes, options, sink) => reader.read(bytes, options, sink),
    layout: () => reader.table?.learnt ?? null,
    forReplay: () => forReplay(reader.table!, dialect),
    columns: () => reader.table!.maker.columns,
    contentOf(row, firstNames) {
      if (addedTo !== reader.table) added = addedNames(reader.table!, firstNames);
      addedTo = reader.table;
      if (added.size === 0) return row;
      const counts = ([name, cell]: [string, Value]): boolean => !added.has(name) || (cell !== '' && cell !== null);
      return Object.fromEntries(Object.entries(row as ValueObject).filter(counts));
    },
    keyOf(row) {
      if (keyedTable !== reader.table) keyNames = key.map((name) => findKey(reader.table!.names ?? [], name));
      keyedTable = reader.table;
      return keyNames.map((name) => (row as ValueObject)[name]!);
    },
  };
}

function addedNames({ names = [], layout }: Table, firstNames: readonly string[] | null): Set<string> {
  return new Set(names.filter((_, index) => firstNames && layout.names && !firstNames.includes(layout.names[index]!)));
}

function findKey(names: readonly string[], name: string): string {
  const found = names[indexOfName(names, name)];
  if (found === undefined) throw new Unreadable(`key names the column "${name}", and the file has ${names.join(', ')}`);
  return found;
}
