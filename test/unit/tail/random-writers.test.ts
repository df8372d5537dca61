/** Random tables, written in random pieces with rotations and restarts between them, against another parser. */
import { copyFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import * as fc from 'fast-check';
import { test, vi } from 'vitest';
import { follower } from '../../support/follower.ts';
import { eventually } from '../../support/tiffin.ts';

vi.setConfig({ maxConcurrency: 20 });

const CASES = Number(process.env.TAIL_CASES ?? 40);

const cell = fc.string({ unit: fc.constantFrom(...Array.from('ab1 ,;|\t"\n\rĊé😀')), maxLength: 6 });
const interruption = fc.constantFrom('none', 'none', 'catch up', 'restart', 'while stopped', 'save whole');
const generation = fc.integer({ min: 2, max: 4 }).chain((width) =>
  fc.record({
    delimiter: fc.constantFrom(',', ';', '\t', '|'),
    lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
    bom: fc.boolean(),
    names: fc.shuffledSubarray(['name', 'größe', 'note', 'v'], { minLength: width - 1, maxLength: width - 1 }),
    rows: fc.array(fc.array(cell, { minLength: width - 1, maxLength: width - 1 }), { minLength: 1, maxLength: 12 }),
    pieces: fc.array(fc.tuple(fc.integer({ min: 1, max: 60 }), interruption), { maxLength: 10 }),
    rotation: fc.constantFrom('rename', 'copy and truncate', 'delete'),
  }),
);
const history = fc.record({
  encoding: fc.constantFrom('utf-8' as const, 'utf-16le' as const),
  pattern: fc.constantFrom('a.csv', 'a.csv*'),
  batch_count: fc.integer({ min: 1, max: 3 }),
  generations: fc.array(generation, { minLength: 1, maxLength: 3 }),
});

const quoted = (text: string) => (/[,;|"\s]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

const histories = await fc.sample(history, { seed: 4, numRuns: CASES });

for (const [index, { pattern, generations, ...settings }] of histories.entries()) {
  test.concurrent(`history ${index}`, async (t) => {
    const tail = follower(t, { ...settings, paths: [pattern] });
    const expected: unknown[] = [];
    const received = () => tail.messages.map((message) => message.value);
    await tail.start();

    for (const [number, { delimiter, lineEnd, bom, names, rows, pieces, rotation }] of generations.entries()) {
      const records = [['id', ...names], ...rows.map((row, at) => [`${number}0${at}`, ...row])];
      const text = records.map((record) => record.map(quoted).join(delimiter) + lineEnd).join('');
      expected.push(...parse(text, { delimiter, record_delimiter: lineEnd, columns: true }));
      const bytes = Buffer.from((bom ? '\uFEFF' : '') + text, settings.encoding);
      let written = 0;
      for (const [length, then] of pieces) {
        if (then === 'while stopped') await tail.stop();
        tail.append('a.csv', bytes.subarray(written, (written += length)));
        if (then === 'save whole') tail.save('a.csv', bytes.subarray(0, written));
        if (then === 'restart' || then === 'while stopped') await tail.start();
        if (then === 'catch up')
          await tail.shows('lag_bytes', 0).then(() => new Promise((next) => setTimeout(next, 10)));
      }
      tail.append('a.csv', bytes.subarray(written));

      // A follower cannot know of a file that came and went unseen, so it has been shown a row of each.
      const shown = rotation === 'delete' ? expected.length : expected.length - rows.length + 1;
      await eventually(() => t.expect(received().length).toBeGreaterThanOrEqual(shown));
      if (rotation === 'rename') tail.rename('a.csv', `a.csv.${number}`);
      else if (rotation === 'delete') tail.remove('a.csv');
      else copyFileSync(tail.path('a.csv'), tail.path(`a.csv.${number}`));
      tail.write('a.csv', '');
    }

    tail.append('a.csv', Buffer.from('id,v\n', settings.encoding));
    await eventually(() => t.expect(received().length).toBeGreaterThanOrEqual(expected.length));
    await tail.runToEnd();
    t.expect(received()).toEqual(expected);
    t.expect(new Set(tail.messages.map(({ metadata }) => metadata.row_id)).size).toBe(expected.length);
    t.expect([...tail.badRows, ...tail.incomplete]).toEqual([]);
  });
}
