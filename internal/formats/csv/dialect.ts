/** How a table is to be read, and the config fields that say so. */
import { z } from 'zod';
import { describeError } from '../../core/base/errors.ts';
import { size } from '../../core/component/fields.ts';
import { Pattern } from '../../core/regex/pattern.ts';
import { cellReader, COLUMN_TYPES, type ColumnSpec, type Spelling } from './columns.ts';
import { Encoding } from './encoding.ts';
import { QUOTINGS, type Quoting } from './parser.ts';

export interface Dialect extends Spelling {
  /** Undefined to find it in each file. */
  readonly delimiter: string | undefined;
  readonly headerRow: 'auto' | 'first' | 'none' | number;
  readonly dataRow: number | undefined;
  readonly skips: ((record: string) => boolean) | undefined;
  readonly encoding: Encoding;
  readonly lazyQuotes: boolean;
  /** Undefined for `double`, but with doubt of a quoted cell that seems to swallow rows. */
  readonly quoting?: Quoting | undefined;
  /** Whether a row may lack cells at its end. Undefined to allow that of a last cell which most rows lack. */
  readonly shortRows?: boolean | undefined;
  /** Whether the kinds of the columns are used to tell rows from units, footers and totals. */
  readonly detectsNotes?: boolean;
  /** See `CsvSyntax`. Also: rows of bare separators, a trailing separator and a repeated header make no difference. */
  readonly tidy: boolean;
  readonly columns: ReadonlyMap<string, ColumnSpec>;
  readonly maxRecordSize: number;
  readonly expectedNames?: readonly string[] | undefined;
  /** Negative lets rows without a header have any width. */
  readonly expectedWidth?: number | undefined;
  /** How long a quote may stay open in front of what look like rows, in a file that is being written. */
  readonly openQuoteTimeout?: number;
}

/** YAML leaves `\t` as two characters unless it is in double quotes. */
const unescapeTab = (text: string): string => text.replaceAll('\\t', '\t');
const DELIMITER = /^[^"\r\n\0]{1,16}$/u;

/** Undefined for the spelling `unset`. */
export function delimiterField(unset: string): z.ZodType<string | undefined, string | undefined> {
  return z
    .string()
    .refine((text) => text === unset || DELIMITER.test(text), 'must be 1 to 16 characters, with no quote or line end')
    .transform((text) => (text === unset ? undefined : unescapeTab(text)))
    .prefault(unset);
}

const encoding = z.string().transform((label, context) => {
  try {
    return new Encoding(label);
  } catch {
    context.addIssue(`"${label}" is not an encoding; write one such as utf-8, utf-16le or windows-1252`);
    return z.NEVER;
  }
});

const columnType = z.enum(COLUMN_TYPES);
const column = z
  .union(
    [
      columnType,
      z.strictObject({
        type: columnType.describe('What the cells hold.'),
        format: z.string().optional().describe('For a timestamp, such as `dd.MM.yyyy HH:mm:ss` or `unix_epoch`.'),
        timezone: z
          .string()
          .optional()
          .describe('For a timestamp with no offset, such as `Europe/Berlin` or `+01:00`; else UTC.'),
      }),
    ],
    `must be one of ${COLUMN_TYPES.join(', ')}, or an object with type, format and timezone`,
  )
  .transform((written, context): ColumnSpec => {
    const spec: ColumnSpec = typeof written === 'string' ? { type: written } : written;
    if (spec.type !== 'timestamp' && (spec.format ?? spec.timezone) !== undefined) {
      context.addIssue('only a timestamp has a format and a timezone');
    }
    try {
      cellReader(spec, { decimal: undefined, nullValues: [] }, { doubtsPoint: false });
    } catch (error) {
      context.addIssue(describeError(error));
    }
    return spec;
  });

/** What every reader of CSV has. */
export const recordFields = {
  encoding: encoding.prefault('utf-8').describe('Such as `utf-16le` or `windows-1252`. It is never guessed.'),
  lazy_quotes: z.boolean().default(false).describe('Let a quote stand anywhere in a cell, without being doubled.'),
  max_record_size: size
    .refine((bytes) => bytes > 0 && bytes <= 2 ** 28, 'must be above 0 and at most 256MiB')
    .prefault('4MiB')
    .describe('A longer record is a bad row.'),
};

/** Bento's checks of a table's shape. */
export const expectationFields = {
  parse_header_row: z.boolean().default(true).describe('Whether a header names the columns. If not, rows are arrays.'),
  expected_headers: z.array(z.string()).default([]).describe('If set, a file with any other header is not read.'),
  expected_number_of_fields: z
    .int()
    .default(0)
    .describe('How many cells a row must have: 0 for as many as the first, and -1, with no header, for any number.'),
};

export const dialectFields = {
  delimiter: delimiterField('auto').describe(
    'What divides the cells, such as `;` or `||`; `whitespace` for any run of spaces and tabs; or `auto` to find it.',
  ),
  header_row: z
    .union([z.enum(['auto', 'none']), z.int().min(1)], 'must be auto, none or a line number from 1')
    .default('auto')
    .describe('The line that names the columns, from 1; `auto` to find it below any titles; or `none`.'),
  data_row: z.int().min(1).optional().describe('The line that the data starts on, if not the one after the header.'),
  skip_pattern: z.string().default('').describe('A regular expression. Records that it matches are passed over.'),
  quoting: z
    .enum(QUOTINGS)
    .optional()
    .describe('How a quoted cell holds a quote: `double` (as if unset) or `backslash`. With `none`, quotes are text.'),
  short_rows: z
    .boolean()
    .optional()
    .describe('Whether cells at the end of a row may be absent. If unset, only a last cell that most rows lack.'),
  detect_notes: z
    .boolean()
    .default(true)
    .describe('Set aside lines that look like units, footers or totals. If false, they are rows.'),
  columns: z
    .record(z.string(), column)
    .prefault({})
    .describe('Types by column name: `text`, `integer`, `number`, `boolean` or `timestamp`. Other columns are text.'),
  decimal: z.enum(['.', ',']).optional().describe('The decimal mark. If unset, a point, and `1,234` is a bad row.'),
  null_values: z.array(z.string()).default([]).describe('What stands for null in the declared `columns`.'),
  ...recordFields,
};

export function dialectOf(config: z.output<z.ZodObject<typeof dialectFields>>): Dialect {
  const { header_row: headerRow, data_row: dataRow } = config;
  const columns = new Map(Object.entries(config.columns));
  if (typeof headerRow === 'number' && dataRow !== undefined && dataRow <= headerRow) {
    throw new Error('data_row must come after header_row');
  }
  if (columns.size === 0 && (config.decimal !== undefined || config.null_values.length > 0)) {
    throw new Error('decimal and null_values apply to the declared columns, and columns declares none');
  }
  if (new Set([...columns.keys()].map(foldName)).size < columns.size) {
    throw new Error('two names in columns differ only in letter case');
  }
  const pattern = config.skip_pattern === '' ? undefined : new Pattern(config.skip_pattern);
  return {
    delimiter: config.delimiter,
    headerRow,
    dataRow,
    skips: pattern && ((record) => pattern.test(record)),
    encoding: config.encoding,
    lazyQuotes: config.lazy_quotes,
    quoting: config.quoting,
    shortRows: config.short_rows,
    detectsNotes: config.detect_notes,
    tidy: true,
    columns,
    decimal: config.decimal,
    nullValues: config.null_values,
    maxRecordSize: config.max_record_size,
  };
}

export function expectationsOf(config: z.output<z.ZodObject<typeof expectationFields>>): Partial<Dialect> {
  if (!config.parse_header_row && config.expected_headers.length > 0) {
    throw new Error('expected_headers needs parse_header_row');
  }
  return {
    ...(config.parse_header_row ? {} : { headerRow: 'none' }),
    expectedNames: config.expected_headers.length > 0 ? config.expected_headers : undefined,
    expectedWidth: config.expected_number_of_fields || undefined,
  };
}

/** As Bento's `csv` scanner reads: nothing is looked for or tidied away. */
export function literalDialect(changes: Partial<Dialect>): Dialect {
  return {
    delimiter: ',',
    headerRow: 'first',
    dataRow: undefined,
    skips: undefined,
    encoding: new Encoding('utf-8'),
    lazyQuotes: false,
    tidy: false,
    columns: new Map(),
    decimal: undefined,
    nullValues: [],
    maxRecordSize: recordFields.max_record_size.parse(undefined),
    ...changes,
  };
}

/** The settings that a stored layout depends on. It is stored too, so a setting at its default must add nothing. */
export function layoutSettings({
  delimiter = 'auto',
  headerRow,
  dataRow,
  encoding,
  columns,
  quoting,
}: Dialect): string {
  const settings = [delimiter, headerRow, dataRow ?? null, encoding.name, headerRow === 'none' ? columns.size : 0];
  return JSON.stringify(quoting === undefined || quoting === 'double' ? settings : [...settings, quoting]);
}

/** Names are equal if they are equal in this form. */
export function foldName(name: string): string {
  return name.trim().normalize().toLowerCase();
}

/** An exact match comes before one in another letter case. */
export function indexOfName(names: readonly string[], name: string): number {
  return names.includes(name) ? names.indexOf(name) : names.map(foldName).indexOf(foldName(name));
}
