/** `tiffin inspect` says how `csv_tail` would read a file. All but the config block is comments, so it can be pasted whole. */
import { z } from 'zod';
import { describeError, ExpectedError } from '../../core/base/errors.ts';
import { counted, formatBytes } from '../../core/base/wording.ts';
import { jsonText } from '../../core/message/json-write.ts';
import { isArray, type Value, type ValueObject } from '../../core/message/value.ts';
import { dialectFields, dialectOf, type Dialect } from '../../formats/csv/dialect.ts';
import { harmless, print } from '../buffer/terminal.ts';
import { configBlock } from './config-block.ts';
import { evidentEncoding, look, readStart, type Look } from './look.ts';
import { guessTypes, type Guess } from './types.ts';

export interface InspectOptions {
  readonly count: string;
  /** Fields of `csv_tail`, each as `field=value`. */
  readonly set?: readonly string[];
}

const USUAL_CODE_PAGE = 'windows-1252';
const LISTED = 5;
const TEXT_FIELDS = ['delimiter', 'skip_pattern', 'encoding', 'quoting'];

export async function inspect(path: string, { count, set = [] }: InspectOptions): Promise<number> {
  if (!/^\d+$/.test(count)) throw new ExpectedError('--count takes a whole number');
  const given = Object.fromEntries(set.map(fieldOf));
  const start = await readStart(path).catch((error: unknown) => {
    throw new ExpectedError(harmless(`${path} cannot be read: ${describeError(error)}`));
  });
  const evident = given['encoding'] ?? evidentEncoding(start);
  const settings = evident === 'utf-8' ? given : { encoding: evident ?? USUAL_CODE_PAGE, ...given };
  const dialect = dialectFrom(settings);
  const found = look(start, dialect);
  const [first] = found.tables;
  if (first === undefined) {
    const why =
      found.refusal === undefined
        ? 'it has no rows yet'
        : `${found.refusal}${/\bset\b/.test(found.refusal) ? '\nTry a setting with --set field=value.' : ''}`;
    throw new ExpectedError(`${harmless(path)} cannot be read: ${why.split('\n').map(harmless).join('\n')}`);
  }

  const guesses = guessTypes(cellsByName(found), first.table.layout.delimiter);
  const width = Math.min(40, Math.max(...guesses.columns.map(({ name }) => name.length)));
  const guessed = evident === undefined ? ', a guess, since the file is not UTF-8; check its letters below' : '';
  const report = [
    fact(
      'File',
      `${path}${start.isGzip ? ' (gzip)' : ''}${start.isWhole ? '' : `, as far as its first ${formatBytes(start.bytes.length)}`}`,
    ),
    fact('Encoding', dialect.encoding.name + guessed),
    ...layoutFacts(found),
    '',
    'Columns',
    ...guesses.columns.map((column) => `  ${column.name.padEnd(width)}  ${describeColumn(column)}`),
    '',
    'First rows',
    ...first.rows.slice(0, Number(count)).map((row) => `  ${jsonText(row)}`),
  ];
  await print([...report.map(comment), '', ...configBlock(path, settings, guesses)]);
  return found.refusal === undefined ? 0 : 1;
}

function fieldOf(assignment: string): [string, unknown] {
  const [, field, value] = /^(\w+)=(.*)$/s.exec(assignment) ?? [];
  if (field === undefined || value === undefined)
    throw new ExpectedError('--set takes field=value, such as header_row=3');
  return [field, !TEXT_FIELDS.includes(field) && /^(?:[1-9]\d*|true|false)$/.test(value) ? JSON.parse(value) : value];
}

function dialectFrom(settings: object): Dialect {
  const { columns: _, ...rest } = dialectFields;
  const parsed = z.strictObject(rest).safeParse(settings);
  try {
    if (!parsed.success)
      throw new Error(parsed.error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '));
    return dialectOf({ ...parsed.data, columns: {} });
  } catch (error) {
    throw new ExpectedError(harmless(`--set ${describeError(error)}`));
  }
}

function cellsByName({ tables }: Look): Map<string, string[]> {
  const columns = new Map<string, string[]>();
  for (const { table, rows } of tables) {
    const names = table.names ?? Array.from({ length: table.layout.width }, (_, index) => `column_${index + 1}`);
    names.forEach((name, index) => {
      const cells = columns.get(name) ?? [];
      const cellOf = (row: Value): Value | undefined => (isArray(row) ? row[index] : (row as ValueObject)[name]);
      for (const row of rows) cells.push(cellOf(row) as string);
      columns.set(name, cells);
    });
  }
  return columns;
}

function layoutFacts({ tables, badRows, refusal }: Look): string[] {
  const { delimiter, headerLine, dataLine, least, names } = tables[0]!.table.layout;
  const passed =
    headerLine === 0
      ? [lineRange(1, dataLine - 1)]
      : [lineRange(1, headerLine - 1), lineRange(headerLine + 1, dataLine - 1)];
  const rows = tables.reduce((sum, table) => sum + table.rows.length, 0);
  const listed = (name: string, items: readonly string[]): string[] => [
    ...items.slice(0, LISTED).map((item) => fact(name, item)),
    ...(items.length > LISTED ? [fact(name, `and ${items.length - LISTED} more`)] : []),
  ];
  return [
    fact('Delimiter', JSON.stringify(delimiter)),
    fact('Header', headerLine === 0 ? 'none' : `line ${headerLine}`),
    fact('Passed over', passed.filter(Boolean).join(', ') || 'nothing'),
    fact('Rows', counted(rows, 'row') + (tables[0]!.firstLine ? `, from line ${tables[0]!.firstLine}` : '')),
    ...(least === undefined ? [] : [fact('Absent', `most rows lack ${names!.at(-1)}, which is then empty`)]),
    ...listed(
      'New header',
      tables.slice(1).map(({ table }) => `line ${table.layout.headerLine}: ${table.names!.join(', ')}`),
    ),
    ...listed(
      'Set aside',
      badRows.map(({ line, reason }) => `line ${line}: ${reason}`),
    ),
    ...(refusal === undefined ? [] : [fact('Stops at', refusal)]),
  ];
}

function lineRange(first: number, last: number): string | undefined {
  return last < first ? undefined : last === first ? `line ${first}` : `lines ${first} to ${last}`;
}

function describeColumn({ type, format, doubt }: Guess): string {
  return doubt ? `${type}, since ${doubt}` : format ? `${type} in ${format}` : type;
}

function fact(name: string, value: string): string {
  return `${name.padEnd(12)} ${value}`;
}

/** A file's text can neither end the comment, nor drive the terminal, nor name an environment variable. */
function comment(text: string): string {
  return `# ${harmless(text)
    .replace(/[\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/g, '?')
    .replaceAll('${', '\\u0024{')}`.trimEnd();
}
