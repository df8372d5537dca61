/** Why a file is refused, with the settings that would most likely read it. */
import type { Dialect } from '../dialect.ts';
import { hasValues } from '../kinds.ts';
import { startOf, type Reading } from './reading.ts';
import { isWordy, type Sampled } from './sample.ts';

export function twoHeaders(one: Sampled, other: Sampled, rows: readonly Sampled[]): string {
  const [upper, lower] = one.line < other.line ? [one, other] : [other, one];
  const data = rows.find((row) => row.line > lower.line && hasValues(row));
  // Keys and values stand above a header, and descriptions below it.
  const likely = upper.reach > 2 && upper.line + upper.lines === lower.line ? upper : lower;
  const settings = data
    ? `header_row and data_row, most likely to ${likely.line} and ${data.line}`
    : 'header_row to one of them';
  return `line ${upper.line} and line ${lower.line} could each be the header; set ${settings}`;
}

export function lacksHeader(reading: Reading, { delimiter }: Dialect): string {
  const { records, table } = reading;
  const first = table.rows[0]!;
  const above = records.slice(0, records.indexOf(first)).findLast((record) => isWordy(record) && record.reach > 1);
  const cut = delimiter === undefined ? ` (with the delimiter ${JSON.stringify(reading.delimiter)})` : '';
  const start = first === records[0] ? '' : ` and data_row to ${first.line}`;
  const advice = `line ${startOf(reading)} looks like data, not names${cut}; set header_row to none${start}`;
  if (above === undefined || above.reach <= table.width) return `${advice}, or to the header's line`;
  return `${advice}. If line ${above.line} names ${above.reach} columns and rows have only the first ${table.width}, set header_row to ${above.line} and short_rows to true`;
}
