import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { eventually, workspace } from '../support/tiffin.ts';

type Workspace = ReturnType<typeof workspace>;

/** Each line of standard input is `[row, metadata]`. */
const config = (csv_file: object, output: object = { csv_file }) => ({
  input: { label: 'plant', stdin: {} },
  pipeline: { processors: [{ mapping: 'meta = this.index(1) | {}\nroot = this.index(0)' }] },
  output,
});
const orStdout = (csv_file: object) => config({}, { fallback: [{ csv_file }, { stdout: {} }] });
const lines = (...rows: unknown[][]) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

function files(work: Workspace, { hidden = true } = {}) {
  if (!existsSync(work.path('out'))) return {};
  const entries = readdirSync(work.path('out'), { recursive: true, withFileTypes: true });
  const paths = entries
    .filter((entry) => entry.isFile() && (hidden || entry.name[0] !== '.'))
    .map((entry) => `${entry.parentPath}/${entry.name}`);
  return Object.fromEntries(
    paths
      .toSorted()
      .map((path) => [
        path.slice(work.path('out/').length),
        String(path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path)),
      ]),
  );
}

const query = (item: string, start: string, last = false) => ({
  sql_poll_source: 'historian',
  sql_poll_item: item,
  sql_poll_start: start,
  sql_poll_end: 'end',
  sql_columns: ['ts', 'name', 'made'],
  sql_datetime_fields: ['ts'],
  ...(last && { sql_poll_last: true }),
});

test("makes a file of each query, with the source's columns and the chosen time format", async () => {
  const work = workspace();
  const row = (name: string) => ({
    made: '2026-07-01T00:00:00Z',
    name,
    ts: name === 'none' ? null : '2026-07-01T10:00:00.5Z',
  });
  const run = work.start(
    config({
      path: './out/@ConnectorName-@ItemName-@CurrentDate.csv',
      delimiter: ';',
      compression: 'gzip',
      datetime_format: 'yyyy-MM-dd HH:mm:ss.SSS',
      timezone: 'Europe/Paris',
    }),
  );
  // The first query's last row was filtered out, so the second one's first row has to end it.
  run.child.stdin.write(
    lines(
      [row('a'), query('t/1', '1')],
      [row('none'), query('t/1', '1')],
      [row('b'), query('t/1', '2', true)],
      [row('c'), query('u', '1')],
    ),
  );
  await eventually(() => expect(Object.keys(files(work, { hidden: false }))).toHaveLength(2));
  run.child.stdin.end(lines([row('d'), query('u', '1')]));
  expect((await run.exited).code).toBe(0);

  const line = (name: string) => `2026-07-01 12:00:00.500;${name};2026-07-01T00:00:00Z\n`;
  expect(
    Object.entries(files(work)).map(([name, text]) => [name.replace(/\d{4}(_\d\d){5}_\d{3}/, 'DATE'), text]),
  ).toEqual([
    ['historian-t_1-DATE.csv.gz', `ts;name;made\n${line('a')};none;2026-07-01T00:00:00Z\n`],
    ['historian-t_1-DATE.csv.gz', `ts;name;made\n${line('b')}`],
    ['historian-u-DATE.csv.gz', `ts;name;made\n${line('c')}${line('d')}`],
  ]);
});

test('writes every kind of value exactly, and text as text', async () => {
  const cells = [
    ['"=1+1"', "'=1+1"],
    ['" @SUM(A1)"', "' @SUM(A1)"],
    ['"-2+3"', "'-2+3"],
    ['"\\tx"', "'\tx"],
    ['"+cmd,\\"x\\""', `"'+cmd,""x"""`],
    ['"-12.50"', '-12.50'],
    ['"+1e-3"', '+1e-3'],
    ['"-"', '-'],
    ['-1234567.5', '-1234567.5'],
    ['1.10', '1.10'],
    ['9223372036854775807', '9223372036854775807'],
    ['true', 'true'],
    ['null', '""'],
    ['"é\\r\\nb"', '"é\r\nb"'],
    ['{"a":[1]}', '"{""a"":[1]}"'],
  ];
  const work = workspace();
  const outputs = [
    { csv_file: { path: 'out/@ConnectorName.csv' } },
    { csv_file: { path: 'out/raw.csv', escape_formulas: false } },
  ];
  await work.run(config({}, { broker: { outputs } }), { stdin: cells.map(([json]) => `[{"=v":${json}}]\n`).join('') });
  const expected = `'=v\n${cells.map(([, cell]) => `${cell}\n`).join('')}`;
  expect(files(work)).toEqual({ 'plant.csv': expected, 'raw.csv': expected.replaceAll("'", '') });
});

test('loses no column in silence, rotates by count and size, and replaces no file', async () => {
  const work = workspace({ 'out/wide.csv': 'mine' });
  const outputs = [
    { csv_file: { path: 'out/wide.csv' } },
    { csv_file: { path: 'out/count.csv', columns: ['b', 'a'], rotate: { count: 3 }, compression: 'gzip' } },
    { csv_file: { path: 'out/size', columns: ['a'], rotate: { byte_size: 6 } } },
  ];
  const { log } = await work.run(config({}, { broker: { outputs } }), {
    stdin: lines([{ a: 1 }], [{ a: 2, b: 2 }], [{ a: 3 }], [{ c: 4 }]),
  });
  expect(files(work)).toEqual({
    'wide.csv': 'mine',
    'wide_1.csv': 'a\n1\n',
    'wide_2.csv': 'a,b\n2,2\n3,\n',
    'wide_3.csv': 'a,b,c\n,,4\n',
    'count.csv.gz': 'b,a\n,1\n2,2\n,3\n',
    'count_1.csv.gz': 'b,a\n,\n',
    size: 'a\n1\n2\n',
    size_1: 'a\n3\n""\n',
  });
  expect(log).toMatch(/field \\?"c\\?", which is not in columns/);
});

test('keeps a value inside its folder, and refuses only the rows at fault', async () => {
  const work = workspace({ 'out/taken': '' });
  const named = (to: string) => [{ n: 1 }, { to }];
  const bad = [
    named('../x'),
    named('a/.tiffin-x'),
    named('taken/x'),
    named('x'.repeat(250)),
    [[1, 2], { to: 'a' }],
    [{}, { to: 'empty' }],
  ];
  const result = await work.run(orStdout({ path: 'out/${! @to }.csv' }), {
    stdin: lines(named('a/b'), ...bad, named('@CurrentDate')),
  });
  expect(result.lines).toHaveLength(bad.length);
  expect(files(work)).toEqual({ '@CurrentDate.csv': 'n\n1\n', 'a/b.csv': 'n\n1\n', taken: '' });
  expect(existsSync(work.path('x.csv'))).toBe(false);
});

test("finishes a file when its period is over, and leaves a running program's files alone", async () => {
  const work = workspace();
  const waiting = work.start(config({ path: 'out/waiting.csv', rotate: { period: '1h' } }));
  waiting.child.stdin.write(lines([{ n: 1 }]));
  await eventually(() => expect(Object.values(files(work))).toContain('n\n1\n'));

  work.start(config({ path: 'out/timed.csv', rotate: { period: '50ms' } })).child.stdin.write(lines([{ n: 2 }]));
  await eventually(() => expect(files(work, { hidden: false })).toEqual({ 'timed.csv': 'n\n2\n' }));
  await waiting.stop();
  expect(work.read('out/waiting.csv')).toBe('n\n1\n');
});

test('waits out a folder that cannot be made, and one that is removed under it', async () => {
  const work = workspace({ out: 'a file in the way' });
  const run = work.start(config({ path: 'out/f.csv' }));
  run.child.stdin.write(lines([{ n: 1 }]));
  await eventually(() => expect(run.log()).toContain('EEXIST'));
  rmSync(work.path('out'));
  await eventually(() => expect(Object.values(files(work))).toContain('n\n1\n'));

  rmSync(work.path('out'), { recursive: true });
  run.child.stdin.end(lines([{ n: 2 }]));
  await run.exited;
  expect(work.read('out/f.csv')).toMatch(/^n\n(1\n)?2\n$/);
});

test('ends with exit code 1 if something removes a staging file', async () => {
  const work = workspace();
  const run = work.start(config({ path: 'out/a.csv' }));
  run.child.stdin.write(lines([{ a: 1 }]));
  const isStaged = ([name, text]: [string, unknown]) => name.endsWith('.rows') && text !== '';
  const [staged] = await eventually(() => Object.entries(files(work)).find(isStaged) ?? expect.unreachable());
  rmSync(work.path(`out/${staged}`));
  run.child.stdin.end();
  expect(await run.exited).toMatchObject({ code: 1, log: expect.stringContaining('removed their staging file') });
});

test('finds the next number of each path without trying all the earlier ones', async () => {
  const countCalls = `
    const { promises } = require('node:fs');
    for (const [name, real] of Object.entries({ link: promises.link, access: promises.access }))
      promises[name] = (...args) => (process.stderr.write('[call]'), real(...args));`;
  const work = workspace({ 'count.cjs': countCalls });
  for (const site of ['a', 'b']) for (let n = 0; n < 1000; n++) work.write(`out/${site}${n ? `_${n}` : ''}.csv`, '');
  const { log } = await work.run(config({ path: 'out/${! this.site }.csv', rotate: { count: 1 } }), {
    stdin: lines(...['a', 'b', 'a', 'b'].map((site) => [{ site }])),
    env: { NODE_OPTIONS: '--require ./count.cjs' },
  });
  const written = Object.keys(files(work)).filter((name) => work.read(`out/${name}`) !== '');
  expect(written).toEqual(['a_1000.csv', 'a_1001.csv', 'b_1000.csv', 'b_1001.csv']);
  expect(log.match(/\[call]/g)!.length).toBeLessThan(100);
});
