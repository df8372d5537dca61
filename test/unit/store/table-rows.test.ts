import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { ByteWriter } from '../../../internal/core/base/bytes.ts';
import { Identity } from '../../../internal/core/message/identity.ts';
import { inBatches, type Batch, type Message } from '../../../internal/core/message/message.ts';
import { dialectFields, dialectOf } from '../../../internal/formats/csv/dialect.ts';
import { followedMessage, startOfFile } from '../../../internal/formats/csv/records.ts';
import { TableReader } from '../../../internal/formats/csv/table-reader.ts';
import { seal, unseal } from '../../../internal/store/envelope.ts';
import { Records } from '../../../internal/store/record.ts';

const COLUMNS = { n: 'integer', x: 'number', at: 'timestamp' };

function follow(content: Buffer, settings: object) {
  const cursor = startOfFile();
  const origin = { name: 'source-file-' };
  const messages: Message[] = [];
  new TableReader(dialectOf(z.strictObject(dialectFields).parse(settings)), cursor).read(
    content,
    { final: true },
    {
      row(row, source) {
        const identity = Identity.at(origin, cursor.offset);
        messages.push(followedMessage(row, 'in.csv', cursor.line, identity, source!));
      },
      bad() {},
    },
  );
  return messages;
}

function store(batches: readonly Batch[]) {
  const out = new ByteWriter();
  const written = new Records().writePage(out, { batches }, 'as JSON');
  const fromDisk = new Records().readPage(unseal(seal(out.view()))).batches;
  return { size: out.length, fromMemory: written.asStored(), fromDisk };
}

const shown = (batches: readonly Batch[]) =>
  batches.map((batch) => batch.map(({ text, metadata, identity }) => [text, metadata, identity.name]));

const note = fc.constantFrom(
  '',
  'plain',
  ' padded ',
  '"a,b;c"',
  '"two\nlines"',
  '"a\r\nb"',
  '"5"""',
  '温度😀',
  'a"b',
  '\uFEFF',
);
const cells = fc.tuple(
  fc.constantFrom('1', '-7', '', ' 12 ', '18446744073709551615', 'NA', 'one'),
  fc.constantFrom('1.5', '1.234', '1.10', '2', '1e3', '"1,234.5"', ''),
  fc.constantFrom('2024-03-05T07:07:08.120+01:00', '2024-03-05 07:07', ''),
  note,
);
const line = fc.oneof(
  { weight: 12, arbitrary: cells },
  { weight: 1, arbitrary: cells.map((row) => [...row, '', '']) },
  { weight: 2, arbitrary: fc.constantFrom([''], ['short'], ['', '', '', ''], ['n', 'x', 'at', 'note']) },
);
const file = fc.record({
  lines: fc.array(line, { minLength: 1, maxLength: 25, size: 'max' }),
  delimiter: fc.constantFrom(',', ';', '\t'),
  end: fc.constantFrom('\n', '\r\n', '\r', '\r\r\n'),
  lastEnd: fc.boolean(),
  encoding: fc.constantFrom('utf-8', 'utf-16le' as const),
  typed: fc.boolean(),
  batchSize: fc.integer({ min: 1, max: 4 }),
});

test('the rows of a table come back as they were read, from memory, from the disk, and when stored again', async () => {
  let rows = 0;
  const property = fc.property(file, ({ lines, delimiter, end, lastEnd, encoding, typed, batchSize }) => {
    const text =
      [['n', 'x', 'at', 'note'], ...lines].map((row) => row.join(delimiter)).join(end) + (lastEnd ? end : '');
    const settings = { delimiter, encoding, header_row: 1, ...(typed && { null_values: ['NA'], columns: COLUMNS }) };
    const batches = inBatches(follow(Buffer.from(text, encoding), settings), batchSize);
    const expected = shown(batches);
    const asValues = batches.flat().map((message) => message.withValue(message.value));
    const values = store([asValues])
      .fromDisk.flat()
      .map((message) => message.value);
    rows += values.length;

    const { fromMemory, fromDisk } = store(batches);
    for (const stored of [fromMemory, fromDisk]) {
      expect(shown(stored)).toEqual(expected);
      expect(stored.flat().map((message) => message.value)).toEqual(values);
      const isLeft = (_: unknown, index: number) => index % 3 !== 1;
      expect(shown(store(stored.filter(isLeft)).fromDisk)).toEqual(expected.filter(isLeft));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
  expect(rows).toBeGreaterThan(2000);
});

test('a page of rows takes little more room than their text', () => {
  const text = `n,x,at,note\n${'1,1.5,2024-03-05T07:07:08Z,a note of some length\n'.repeat(1000)}`;
  const { size } = store(inBatches(follow(Buffer.from(text), { columns: COLUMNS }), 1));
  expect(size).toBeLessThan(1.05 * text.length);
});
