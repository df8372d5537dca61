import { Refusal } from '../../core/base/errors.ts';
import type { ScannedStream, Scanner } from '../../core/component/contracts.ts';
import type { DeadLetter } from '../../core/component/transaction.ts';
import type { Message, SourceText } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import type { Dialect } from '../csv/dialect.ts';
import { badRow, explainStop, startOfFile, Unreadable, type RecordSink } from '../csv/records.ts';
import { forReplay } from '../csv/reread.ts';
import { TableReader, type TableStart } from '../csv/table-reader.ts';
import type { Table } from '../csv/table.ts';
import { cuttingScanner, payloadOf } from './cutting.ts';

/** What one stream's records become. */
export interface RowMessages extends Pick<TableStart, 'onTable'> {
  row(row: Value, table: Table, source: SourceText | undefined): Message;
  /** Without it, a bad row is reported as one. */
  bad?(text: string | Uint8Array, reason: string): Message;
}

export function rowScanner(
  dialect: Dialect,
  component: string,
  begin: (stream: ScannedStream) => RowMessages,
): Scanner {
  return cuttingScanner((stream) => {
    const cursor = startOfFile();
    const make = begin(stream);
    const reader = new TableReader(dialect, cursor, { onTable: make.onTable });
    let messages: Message[];
    let badRows: DeadLetter[];
    const sink: RecordSink<Value> = {
      row: (row, source) => void messages.push(make.row(row, reader.table!, source)),
      bad(text, reason) {
        const { line } = cursor;
        const payload = typeof text === 'string' ? text : payloadOf(Buffer.from(text));
        if (make.bad) messages.push(make.bad(payload, `record on line ${line}: ${reason}`));
        else
          badRows.push(
            badRow(payload, reason, { ...stream.metadata, line, ...forReplay(reader.table!, dialect) }, component),
          );
      },
    };

    return (bytes, final, page) => {
      ({ messages, badRows } = page);
      const start = cursor.offset;
      try {
        reader.read(bytes, { final }, sink);
      } catch (error) {
        throw error instanceof Unreadable ? new Refusal(explainStop(cursor, error)) : error;
      }
      return cursor.offset - start;
    };
  });
}
