/** Bento's older way to name a scanner, such as `gzip/csv` or `lines/multipart`. */
import type { Scanner } from '../../core/component/contracts.ts';
import { Message } from '../../core/message/message.ts';
import { isObject, withFields, type Value } from '../../core/message/value.ts';
import { Pattern } from '../../core/regex/pattern.ts';
import { literalDialect } from '../csv/dialect.ts';
import { isDelimiter } from '../csv/parser.ts';
import { lineScanner } from './lines.ts';
import { matchScanner } from './matches.ts';
import { rowScanner } from './rows.ts';
import { chunkScanner, DEFAULT_WHOLE_LIMIT, wholeScanner } from './whole.ts';
import { byName, decompressing, multipart, skippingMarks, tarScanner } from './wrappers.ts';

const ALIASES = new Map([
  ['csv-gzip', 'gzip/csv'],
  ['tar-gzip', 'gzip/tar'],
]);

const BY_EXTENSION: readonly (readonly [RegExp, string])[] = [
  [/\.csv$/, 'csv'],
  [/\.csv\.gz(?:ip)?$/, 'gzip/csv'],
  [/\.tar$/, 'tar'],
  [/\.(?:tgz|tar\.gz(?:ip)?)$/, 'gzip/tar'],
  [/$/, 'all-bytes'],
];

const KNOWN = 'all-bytes, auto, chunker:N, csv, csv:X, csv-safe, csv-safe:X, delim:X, lines, regex:X or tar';

/** `limit` is the longest line or match. Throws for a codec that does not exist. */
export function codecScanner(spelling: string, limit: number, component: string): Scanner {
  const codec = ALIASES.get(spelling) ?? spelling;
  const inner = (rest: string): Scanner => codecScanner(rest, limit, component);
  if (codec.endsWith('/multipart')) return multipart(inner(codec.replace(/\/multipart$/, '')), DEFAULT_WHOLE_LIMIT);
  const [, wrapper, rest] = /^(gzip|pgzip|skipbom)\/(.*)$/s.exec(codec) ?? [];
  if (wrapper === 'skipbom') return skippingMarks(inner(rest!));
  if (wrapper !== undefined) return decompressing(wrapper, inner(rest!));

  const [, name, argument] = /^([^:]*)(?::(.*))?$/s.exec(codec)!;
  const lines = (delimiter: string): Scanner =>
    lineScanner({ delimiter, limit, limitField: 'max_buffer', omitEmpty: false, component });
  if (codec === 'lines') return lines('');
  if (codec === 'all-bytes') return wholeScanner();
  if (codec === 'tar') return tarScanner();
  if (codec === 'auto') return byName(BY_EXTENSION.map(([pattern, choice]) => [pattern, inner(choice)]));
  if (name === 'regex' && argument) return matchScanner(new Pattern(argument), limit, 'max_buffer');
  if (name === 'delim' && argument) return lines(argument);
  if (name === 'chunker' && /^[1-9]\d*$/.test(argument ?? '')) return chunkScanner(Number(argument));
  if ((name === 'csv' || name === 'csv-safe') && isDelimiter(argument ?? ',')) {
    return (name === 'csv' ? plainRows : safeRows)(argument ?? ',', component);
  }
  throw new Error(`the codec "${codec}" is not supported; use ${KNOWN}, perhaps after gzip/ or skipbom/`);
}

function plainRows(delimiter: string, component: string): Scanner {
  return rowScanner(literalDialect({ delimiter }), component, ({ metadata }) => ({
    row: (row) => Message.ofValue(row, metadata),
  }));
}

function safeRows(delimiter: string, component: string): Scanner {
  const isEmpty = (row: Value): boolean => isObject(row) && Object.values(row).every((cell) => cell === '');
  return rowScanner(literalDialect({ delimiter }), component, ({ metadata }) => {
    let number = 1;
    return {
      row: (row) => Message.ofValue(row, withFields(metadata, { row_number: ++number, row_empty: isEmpty(row) })),
      bad: (text, reason) =>
        Message.ofValue(
          {},
          { ...metadata, row_number: ++number, row_empty: false, row_parse_error: reason, row_text: text },
        ),
    };
  });
}
