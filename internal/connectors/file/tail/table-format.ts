import type { Logger } from '../../../core/component/context.ts';
import type { Value, ValueObject } from '../../../core/message/value.ts';
import { indexOfName, type Dialect } from '../../../formats/csv/dialect.ts';
import type { Layout } from '../../../formats/csv/layout.ts';
import { followedRow, rowMessage, Unreadable, type RecordSink } from '../../../formats/csv/records.ts';
import { TableReader } from '../../../formats/csv/table-reader.ts';
import { describeGuesses, type Table } from '../../../formats/csv/table.ts';
import type { Format, ReaderStart, RecordReader } from './settings.ts';

export function tableFormat(dialect: Dialect, key: readonly string[], log: Logger): Format {
  const { delimiter = 'auto', headerRow, dataRow = null, encoding, columns } = dialect;
  return {
    name: 'csv_tail',
    settings: JSON.stringify([delimiter, headerRow, dataRow, encoding.name, headerRow === 'none' ? columns.size : 0]),
    unit: encoding.unit,
    overwriteAdvice: '; if it is a circular or rewritten file, set key to send only the records that change',
    keyed: key.length > 0,
    reader: (start) => tableReader(dialect, key, start, log),
    message: (row, path, { line }, rowId, identity, source) =>
      rowMessage(row, followedRow(path, Number.isNaN(line) ? null : line, rowId), identity, source),
  };
}

function tableReader(dialect: Dialect, key: readonly string[], start: ReaderStart, log: Logger): RecordReader {
  const asLayout = (stored: Value): Layout | undefined => (stored ?? undefined) as Layout | undefined;
  const reader = new TableReader(dialect, start.cursor, asLayout(start.layout), asLayout(start.formerLayout));
  let keyedTable: Table | undefined;
  let keyNames: string[] = [];

  return {
    read(bytes, options, sink: RecordSink<Value>) {
      const known = reader.table;
      const pause = reader.read(bytes, options, sink);
      if (known === undefined && reader.table && start.isFirstRead) describeGuesses(reader.table, start.path, log);
      return pause;
    },
    layout: () => reader.table?.learnt ?? null,
    keyOf(row) {
      if (keyedTable !== reader.table) keyNames = key.map((name) => findKey(reader.table!.names ?? [], name));
      keyedTable = reader.table;
      return keyNames.map((name) => (row as ValueObject)[name]!);
    },
  };
}

function findKey(names: readonly string[], name: string): string {
  const found = names[indexOfName(names, name)];
  if (found === undefined) throw new Unreadable(`key names the column "${name}", and the file has ${names.join(', ')}`);
  return found;
}
