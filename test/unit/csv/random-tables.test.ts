/** Random tables between random preambles and footers, in random pieces: the rows are right, or the file is refused. */
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import type { Value } from '../../../internal/core/message/value.ts';
import { dialectFields, dialectOf } from '../../../internal/formats/csv/dialect.ts';
import { startOfFile, Unreadable } from '../../../internal/formats/csv/records.ts';
import { TableReader } from '../../../internal/formats/csv/table-reader.ts';

const CASES = Number(process.env.TABLE_CASES ?? 1000);
const some = <T>(items: readonly T[], maxLength: number, minLength = 0) =>
  fc.shuffledSubarray([...items], { minLength, maxLength });
const two = (number: number) => String(number % 60).padStart(2, '0');

const KEYS = {
  time: (row: number) => `2024-03-05 06:${two(row)}:00`,
  date: (row: number) => `${two(1 + (row % 28))}.03.24`,
  clock: (row: number) => `06:${two(row)}`,
  id: (row: number) => String(row + 1),
  elapsed: (row: number) => `${row}.5`,
  site: (row: number) => ['north', 'south', 'Pump 2'][row % 3]!,
};
const NAMES = ['temp', 'rh', 'Pressure (hPa)', 'flow', 'CH1', 'level', 'wind speed', 'größe'];
const LATER_NAMES = ['co2', 'CH9', 'power'];
const UNITS = ['°C', '%', 'hPa', '[m/s]', 'V', 'ppm'];
const PAIRS = [
  ['Serial', '1234'],
  ['Operator', 'someone'],
  ['Started', '2024-03-05 06:00'],
  ['Interval:', '60'],
  ['Model:', 'TX-9'],
  ['Firmware', 'v1.2'],
  ['Range', '0', '100'],
  ['Channels', '2'],
];
const TITLES = [['Line 3 export'], ['# written by the logger'], ['[Settings]'], ['*** End of header ***'], []];
const FOOTERS = [[], ['Exported by some app'], ['End of the data'], ['Total', '', '30']];

const reading = fc.oneof(
  { weight: 12, arbitrary: fc.integer({ min: -999, max: 9999 }).map((tenths) => String(tenths / 10)) },
  { weight: 1, arbitrary: fc.constantFrom('', 'NaN', 'OVER', '---') },
);
const rowsOf = fc.array(fc.array(reading, { minLength: 6, maxLength: 6 }), {
  minLength: 2,
  maxLength: 30,
  size: 'max',
});
const files = fc.record({
  delimiter: fc.constantFrom(',', ';', '\t', '|'),
  lineEnd: fc.constantFrom('\n', '\r\n'),
  decimalComma: fc.boolean(),
  padded: fc.boolean(),
  key: fc.constantFrom(...(Object.keys(KEYS) as (keyof typeof KEYS)[])),
  names: some(NAMES, 5, 1),
  units: fc.option(some(UNITS, 5, 5), { freq: 2 }),
  preamble: some([...PAIRS, ...TITLES], 8),
  rows: rowsOf,
  change: fc.option(fc.record({ kept: fc.nat(4), added: some(LATER_NAMES, 2, 1), rows: rowsOf }), { freq: 2 }),
  footer: some(FOOTERS, 3),
  pieces: fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1, maxLength: 5 }),
});
type File = typeof files extends fc.Arbitrary<infer Sample> ? Sample : never;

function write({ delimiter, lineEnd, decimalComma, padded, key, names, units, preamble, rows, change, footer }: File) {
  const lines = [...preamble];
  const expected: Record<string, string>[] = [];
  let width = 0;
  function addTable(readings: string[], values: string[][]) {
    const header = [key, ...readings];
    width ||= header.length;
    lines.push(header);
    if (units) lines.push(['', ...readings.map((_, at) => units[at % units.length]!)]);
    for (const row of values) {
      const cells = [KEYS[key](expected.length), ...row.slice(0, readings.length)];
      const spelt = cells.map((cell) => (decimalComma ? cell.replace(/^(-?\d+)\.(\d)$/, '$1,$2') : cell));
      lines.push(spelt);
      expected.push(Object.fromEntries(header.map((name, at) => [name, spelt[at]!])));
    }
  }
  addTable(names, rows);
  if (change) addTable([...names.slice(0, change.kept), ...change.added], change.rows);
  const text = [...lines, ...footer].map((cells, at) => {
    const isAside = at < preamble.length || at >= lines.length;
    const padding = Array<string>(padded && isAside ? Math.max(0, width - cells.length) : 0).fill('');
    return (
      [...cells.map((cell) => (cell.includes(delimiter) ? `"${cell}"` : cell)), ...padding].join(delimiter) + lineEnd
    );
  });
  return { text: text.join(''), expected };
}

/** Each piece meets a new reader, which has only the stored cursor and layout. */
function readInPieces(text: string, pieces: number[]) {
  const dialect = dialectOf(z.strictObject(dialectFields).parse({}));
  const bytes = Buffer.from(text);
  const cursor = startOfFile();
  const rows: Value[] = [];
  let layout;
  for (let end = 0, turn = 0; end < bytes.length; turn++) {
    end += pieces[turn % pieces.length]!;
    const reader: TableReader = new TableReader(dialect, cursor, { layout });
    try {
      reader.read(
        bytes.subarray(cursor.offset, end),
        { final: end >= bytes.length },
        { row: (row) => rows.push(row), bad() {} },
      );
    } catch (error) {
      if (error instanceof Unreadable) return { rows, refusal: error.message };
      throw error;
    }
    layout = structuredClone(reader.table?.learnt);
  }
  return { rows };
}

test('the rows are right, or the file is refused with a setting to add', async () => {
  let refused = 0;
  for (const file of await fc.sample(files, { seed: 19, numRuns: CASES })) {
    const { text, expected } = write(file);
    const { rows, refusal } = readInPieces(text, file.pieces);
    expect.soft(rows, text).toEqual(refusal === undefined ? expected : []);
    if (refusal === undefined) continue;
    expect(refusal, text).toMatch(/set (?:header_row|delimiter)/);
    refused++;
  }
  expect(refused).toBeLessThan(CASES / 20);
});
