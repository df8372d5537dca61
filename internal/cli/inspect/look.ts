/** Reads the start of a file as `csv_tail` would. */
import { open } from 'node:fs/promises';
import { contentOf, Unpacked } from '../../connectors/file/tail/content.ts';
import { MIB } from '../../core/base/units.ts';
import type { Value } from '../../core/message/value.ts';
import type { Dialect } from '../../formats/csv/dialect.ts';
import { byteOrderMark, Encoding } from '../../formats/csv/encoding.ts';
import { explainStop, startOfFile, Unreadable } from '../../formats/csv/records.ts';
import { TableReader } from '../../formats/csv/table-reader.ts';
import type { Table } from '../../formats/csv/table.ts';

/** Above the longest record that is read by default. */
const SAMPLE_BYTES = 5 * MIB;

export interface Start {
  readonly bytes: Buffer;
  readonly isWhole: boolean;
  readonly isGzip: boolean;
}

export interface Look {
  readonly tables: { readonly table: Table; readonly rows: Value[]; firstLine?: number }[];
  readonly badRows: { readonly line: number; readonly reason: string }[];
  /** Why the file cannot be read on, if it cannot. */
  readonly refusal: string | undefined;
}

export async function readStart(path: string): Promise<Start> {
  const file = await open(path);
  try {
    const content = await contentOf(file);
    const bytes = await content.read(0, SAMPLE_BYTES);
    return { bytes, isWhole: bytes.length < SAMPLE_BYTES, isGzip: content instanceof Unpacked };
  } finally {
    await file.close();
  }
}

/** What the bytes declare or fit. Undefined if that is neither UTF-8 nor UTF-16. */
export function evidentEncoding({ bytes, isWhole }: Start): string | undefined {
  const utf8 = new Encoding('utf-8');
  const fits = utf8.decode(isWhole ? bytes : bytes.subarray(0, utf8.wholeLines(bytes))) !== undefined;
  return byteOrderMark(bytes)?.encoding ?? (fits ? 'utf-8' : undefined);
}

export function look({ bytes, isWhole }: Start, dialect: Dialect): Look {
  const cursor = startOfFile();
  const { tables, badRows }: Omit<Look, 'refusal'> = { tables: [], badRows: [] };
  const reader = new TableReader(dialect, cursor, { onTable: (table) => tables.push({ table, rows: [] }) });
  try {
    reader.read(
      bytes,
      { final: isWhole },
      {
        row(row) {
          tables.at(-1)!.firstLine ??= cursor.line;
          tables.at(-1)!.rows.push(row);
        },
        bad: (_, reason) => badRows.push({ line: cursor.line, reason }),
      },
    );
    return { tables, badRows, refusal: undefined };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return { tables, badRows, refusal: explainStop(cursor, error) };
  }
}
