/** The `csv_tail` block for a file. Whatever comes from the file is quoted, so that it can be nothing but text. */
import { basename, extname } from 'node:path';
import { foldName } from '../../formats/csv/dialect.ts';
import type { Guess, Guesses } from './types.ts';

/** `settings` are the fields that the file needs in order to be read. */
export function configBlock(path: string, settings: object, { columns, decimal, nullValues }: Guesses): string[] {
  const folded = columns.map(({ name }) => foldName(name));
  const typed = columns.filter(
    ({ type }, index) => type !== 'text' && folded.indexOf(folded[index]!) === folded.lastIndexOf(folded[index]!),
  );
  // With no header, `columns` names all of them in order.
  const declared = 'header_row' in settings && settings.header_row === 'none' ? columns : typed;
  const fields = [
    `paths: [${scalar(path.replace(/[*?[]/g, '[$&]'))}]`,
    ...Object.entries(settings).map(
      ([field, value]) => `${field}: ${typeof value === 'string' ? scalar(value) : value}`,
    ),
    ...(decimal && typed.some(({ type }) => type === 'number') ? [`decimal: ${scalar(decimal)}`] : []),
    ...(nullValues.length > 0 && typed.length > 0 ? [`null_values: [${nullValues.map(scalar).join(', ')}]`] : []),
    ...(declared.length > 0
      ? ['columns:', ...declared.map((column) => `  ${scalar(column.name)}: ${typeOf(column)}`)]
      : []),
  ];
  const label = basename(path, extname(path))
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '_')
    .replace(/^[\d_]+|_$/g, '');
  return ['input:', `  label: ${scalar(label || 'logger')}`, '  csv_tail:', ...fields.map((field) => `    ${field}`)];
}

function typeOf({ type, format, isLocal }: Guess): string {
  if (format === undefined && !isLocal) return type;
  const fields = [`type: ${type}`, format && `format: ${scalar(format)}`, isLocal && 'timezone: UTC'];
  return `{ ${fields.filter(Boolean).join(', ')} }${isLocal ? " # Set the logger's own zone." : ''}`;
}

/** `$` is escaped as well, since `${NAME}` in a config is an environment variable. */
function scalar(text: string): string {
  if (/^[a-z][\w-]*$/i.test(text) && !/^(?:true|false|null|y|n|yes|no|on|off)$/i.test(text)) return text;
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(text).replace(
    /\$(?=\{)|[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]/g,
    escape,
  );
}
