import { appendFileSync, renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { eventually, workspace } from '../support/tiffin.ts';

test.each([
  ['a SQLite buffer', { sqlite: { path: 'buffer.db' } }],
  ['the state file', { none: {} }],
])('with %s, kills among rotations lose no row and give none a second id', async (_, buffer) => {
  const home = workspace({ 'a.csv': 'id,v\n' });
  const config = (follow: boolean) => ({
    input: { csv_tail: { paths: ['a.csv*'], follow } },
    buffer,
    pipeline: { processors: [{ mapping: 'root = [this.id, this.v, @row_id]' }] },
    output: { stdout: {} },
  });
  const delivered: string[] = [];
  let rows = 0;
  let rotations = 0;
  let rest = '';
  /** Always stops in the middle of a row. */
  function write() {
    appendFileSync(home.path('a.csv'), `${rest}${rows++},4`);
    rest = '2\n';
  }
  function rotate() {
    renameSync(home.path('a.csv'), home.path(`a.csv.${++rotations}`));
    home.write('a.csv', 'id,v\n');
    appendFileSync(home.path(`a.csv.${rotations}`), rest);
    rest = '';
  }

  const steps = fc.array(fc.integer({ min: 0, max: 9 }), { minLength: 10, maxLength: 40, size: 'max' });
  for (const life of await fc.sample(steps, { seed: 2, numRuns: 4 })) {
    const running = home.start(config(true));
    await eventually(() => (write(), expect(running.lines().length).toBeGreaterThan(0)));
    for (const step of life) {
      if (step === 0) rotate();
      else write();
      await sleep(step);
    }
    delivered.push(...(await running.stop('SIGKILL')).lines.filter((line) => line.endsWith(']')));
    rotate();
  }
  const last = await home.run(config(false));
  expect(last.code).toBe(0);

  const distinct = [...new Set([...delivered, ...last.lines])].map((line) => JSON.parse(line) as string[]);
  const expected = Array.from({ length: rows }, (_, row) => `${row},42`);
  expect(distinct.map(([id, v]) => `${id},${v}`).sort()).toEqual(expected.sort());
  expect(new Set(distinct.map(([, , rowId]) => rowId)).size).toBe(rows);
});
