/** Reads a table as the `csv` input does. */
import { z } from 'zod';
import { Message } from '../../internal/core/message/message.ts';
import { dialectFields, dialectOf } from '../../internal/formats/csv/dialect.ts';
import { rowScanner } from '../../internal/formats/scan/rows.ts';
import { scanAll } from './scanning.ts';

export function readTable(content: string | Uint8Array, settings: object = {}, chunkSize?: number) {
  const dialect = dialectOf(z.strictObject(dialectFields).parse(settings));
  return scanAll(
    rowScanner(dialect, 'csv', () => ({ row: (row) => Message.ofValue(row) })),
    content,
    chunkSize,
  );
}
