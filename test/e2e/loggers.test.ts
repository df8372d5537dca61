/** Loggers' files, through the built program. */
import { appendFileSync, rmSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { bufferSpace, NO_INPUT } from '../support/buffer.ts';
import { workspace } from '../support/tiffin.ts';

const BUFFER = { sqlite: { path: 'buffer.db' } };
const tail = (settings: object = {}) => ({
  input: { label: 'plant', csv_tail: { paths: ['*.csv'], follow: false, ...settings } },
  buffer: BUFFER,
  output: { stdout: {} },
});
const rowsOf = ({ lines }: { lines: string[] }) => lines.map((line) => JSON.parse(line));

const LABVIEW = [
  'LabVIEW Measurement\t',
  'Writer_Version\t2',
  'Separator\tTab',
  'Date\t2024/03/05',
  '***End_of_Header***\t',
  '\t',
  'Channels\t2\t\t',
  'Samples\t3\t3\t',
  'X_Dimension\tTime\tTime\t',
  'Delta_X\t0.5\t0.5\t',
  '***End_of_Header***\t\t\t',
  'X_Value\tFlow\tLevel\tComment',
  '0.0\t1.5\t7.0',
  '0.5\t1.6\t7.1\n',
].join('\n');

test('what is unusual about each file is read right, and is said in the log', async () => {
  const space = workspace({
    'changed.csv': 'ts,temp,rh\n06:00,20.1,40\nts,temp,pressure\n07:00,20.3,1013\n',
    'footer.csv': 'Date;Reading\n05.03.24;381,000\n;\nExported by some app;\n',
    'headless.csv': '1;2024-03-05 06:00;20,1;4\n2;2024-03-05 06:01;20,2;4\n',
    'labview.csv': LABVIEW,
    'stacked.csv':
      'sep=,\nVersion 3|Tool Web\n\n,A,A\n,Out,In\n,Analog,Analog\nDD.MM.YYYY,[Wh],[Wh]\n05.03.2024,10,1\n',
    'units.csv': 'id,name,amount\n,,$\n1,Pump,12.5\n',
  });
  const { code, lines, stderr } = await space.run(tail());
  expect(lines.toSorted()).toEqual([
    '{"":"05.03.2024","In":"1","Out":"10"}',
    '{"Comment":"","Flow":"1.5","Level":"7.0","X_Value":"0.0"}',
    '{"Comment":"","Flow":"1.6","Level":"7.1","X_Value":"0.5"}',
    '{"Date":"05.03.24","Reading":"381,000"}',
    '{"amount":"12.5","id":"1","name":"Pump"}',
    '{"pressure":"1013","temp":"20.3","ts":"07:00"}',
    '{"rh":"40","temp":"20.1","ts":"06:00"}',
  ]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/changed\.csv has a new header on line 3/);
  expect(stderr).toMatch(/footer.*skip_pattern.*footer\.csv/);
  expect(stderr).toMatch(/headless\.csv .*line 1 looks like data.*header_row/);
  expect(stderr).toMatch(/labview\.csv: most rows lack the last column, Comment/);
  expect(stderr).toMatch(/stacked\.csv: .*header_row and data_row/);
  expect(stderr).toMatch(/seems to hold units.*units\.csv/);
});

test.each([
  [{ delimiter: 'whitespace' }, 'a  b  c\n 1 "x y"\n', { short_rows: true }, { a: '1', b: 'x y', c: '' }],
  [{ quoting: 'backslash' }, 'a||b\n"\\"x\\""||1\n', { delimiter: '||' }, { a: '"x"', b: '1' }],
  [{ quoting: 'none' }, 'a,b\n"x,1\n', {}, { a: '"x', b: '1' }],
])('rows read with %j are the same after a stay in the buffer', async (dialect, content, more, row) => {
  const space = bufferSpace({ 'a.csv': content, blocked: '' });
  const stuck = space.start({ ...tail({ ...dialect, ...more }), output: { file: { path: 'blocked/rows' } } });
  await expect.poll(stuck.log, { timeout: 20_000 }).toContain('blocked');
  await stuck.stop();
  rmSync(space.path('a.csv'));
  expect(rowsOf(await space.run(tail()))).toEqual([row]);
});

test('a position without the kinds of its columns is kept, and a new header is still noticed', async () => {
  const space = bufferSpace({ 'a.csv': 'Serial,12\nts,v\n06:00,1\n' });
  await space.run(tail());
  const { key, value } = (await space.json('positions', 'buffer.db')).find((each) => each.key.startsWith('file/'));
  const { gzip: _, holes: __, opening: ___, ...stored } = value;
  const layout = {
    delimiter: ',',
    names: ['Serial', '12'],
    width: 2,
    headerLine: 1,
    dataLine: 2,
    unitsLine: 0,
    point: false,
  };
  await space.json('positions', 'set', 'buffer.db', 'plant', key, JSON.stringify({ ...stored, layout }));
  appendFileSync(space.path('a.csv'), '06:01,2\nts,v,w\n06:02,3,4\n');
  expect(rowsOf(await space.run(tail()))).toEqual([
    { Serial: '06:01', 12: '2' },
    { ts: '06:02', v: '3', w: '4' },
  ]);
});

describe('a replay parses a bad row again', () => {
  const replay = (space: ReturnType<typeof bufferSpace>, ...args: string[]) =>
    space.tool('dead', 'replay', 'buffer.db', ...(args.length > 0 ? args : ['--all', '--stage', 'input']));
  const reasons = async (space: ReturnType<typeof bufferSpace>) =>
    (await space.json('dead', 'list', 'buffer.db')).map(({ error }) => error);

  test("under today's settings and through the input's processors, though its file is gone", async () => {
    const space = bufferSpace({ 'a.csv': 'id,v\n1,10\n2,NA\n3,30,x\n4,40,x\n5,50,x\nTotal,130\n' });
    const config = (settings: object) => {
      const { input, ...rest } = tail({ columns: { v: 'integer' }, ...settings });
      return { ...rest, input: { ...input, processors: [{ mutation: 'root.line = @line\nroot.row_id = @row_id' }] } };
    };
    const [first] = rowsOf(await space.run(config({})));
    rmSync(space.path('a.csv'));
    await replay(space);
    await replay(space, '2', '--payload', '3,30');
    await replay(space, '3', '--payload', '{"id":"4","v":40}');
    const idAt = (offset: number) => first.row_id.replace(/5$/, offset);
    expect(rowsOf(await space.run(config({ null_values: ['NA'], skip_pattern: '^Total' })))).toEqual([
      { id: '2', v: null, line: 3, row_id: idAt(10) },
      { id: '3', v: 30, line: 4, row_id: idAt(15) },
      { id: '4', v: 40, line: 5, row_id: idAt(22) },
    ]);
    expect(await reasons(space)).toEqual([expect.stringMatching(/the row has 3 cells/)]);
  });

  test('under the header that the new settings find, with no buffer', async () => {
    const space = bufferSpace({ 'a.csv': 'Line,3\nid,name,v\nx,Ann,y\n' });
    const config = (header_row: number) => ({
      input: { csv: { paths: ['a.csv'], header_row } },
      state: { path: 'buffer.db' },
      output: { stdout: {} },
    });
    expect((await space.run(config(1))).lines).toEqual([]);
    await replay(space);
    expect(rowsOf(await space.run(config(2)))).toEqual(Array(2).fill({ id: 'x', name: 'Ann', v: 'y' }));
    expect(await reasons(space)).toEqual([]);
  });

  test('of the csv scanner', async () => {
    const space = bufferSpace({ 'a.csv': 'id,size\n1,5" pipe\n' });
    const config = (paths: string[], lazy_quotes: boolean) => ({
      ...tail(),
      input: { file: { paths, scanner: { csv: { lazy_quotes } } } },
    });
    await space.run(config(['a.csv'], false));
    await replay(space);
    expect(rowsOf(await space.run(config(['none*'], true)))).toEqual([{ id: '1', size: '5" pipe' }]);
  });

  test('but never sends part of a record, nor a text that no input parses', async () => {
    const space = bufferSpace({ 'a.csv': `id,v\n1,10\n2,${'x'.repeat(70_000)}\n` });
    await space.run(tail({ max_record_size: 100 }));
    await replay(space);
    expect([(await space.run(tail())).lines, await reasons(space)]).toEqual([
      [],
      [expect.stringMatching(/longer than/)],
    ]);
    await replay(space);
    const { lines } = await space.run({ ...tail(), input: NO_INPUT });
    expect([lines, await reasons(space)]).toEqual([[], [expect.stringMatching(/no input named "plant"/)]]);
  });
});

describe('inspect', () => {
  const inspect = (space: ReturnType<typeof workspace>, ...args: string[]) =>
    space.command(['inspect', ...args]).exited;
  const runPasted = (space: ReturnType<typeof workspace>, printed: string) =>
    space.run(printed, { args: ['-s', 'input.csv_tail.follow=false'], env: { SECRET: 'told' } });

  test('says what it found, and prints a config that reads the file', async () => {
    const content =
      'Gerät;7\n\nZeit;Größe;Nr;epoch;an\n13.03.2024 06:07;1,5;007;1709618828;yes\n14.03.2024 06:07;OVER;8;1709618829;no\n';
    const space = workspace({ 'a [1].csv.gz': gzipSync(Buffer.from(content, 'latin1')) });
    const { code, stdout } = await inspect(space, 'a [1].csv.gz');
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /Encoding +windows-1252, a guess.*\n.*Delimiter +";"\n.*Header +line 3\n.*Passed over +lines 1 to 2/,
    );
    expect(stdout).toMatch(/Zeit +timestamp in dd\.MM\.yyyy HH:mm\n/);
    expect(rowsOf(await runPasted(space, stdout))).toEqual([
      { Zeit: '2024-03-13T06:07:00Z', Größe: 1.5, Nr: '007', epoch: '2024-03-05T06:07:08Z', an: true },
      { Zeit: '2024-03-14T06:07:00Z', Größe: null, Nr: '8', epoch: '2024-03-05T06:07:09Z', an: false },
    ]);
  });

  test('declares no type that it would have to guess', async () => {
    const { stdout } = await inspect(workspace({ 'a.csv': 'day;v\n05/03/2024;1.234\n' }), 'a.csv');
    expect(stdout).toMatch(/day and month cannot be told apart.*dd\/MM\/yyyy or MM\/dd\/yyyy/);
    expect(stdout).toMatch(/1\.234 could have a decimal mark or a thousands mark/);
    expect(stdout).not.toContain('columns:');
  });

  test('gives the reason for a refusal, and takes settings', async () => {
    const space = workspace({ 'a.csv': '1,2.5\n2,3.5\n' });
    expect(await inspect(space, 'a.csv')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/header_row to none/),
    });
    const { stdout } = await inspect(space, 'a.csv', '--set', 'header_row=none');
    expect(rowsOf(await runPasted(space, stdout))[0]).toEqual({ column_1: 1, column_2: 2.5 });
  });

  test("keeps a file's text as text", async () => {
    const names = ['${SECRET}', 'x\noutput: {drop: {}}', '\x1b[2Jclear\u009b', '*a: #b'];
    const space = workspace({ 'a.csv': `${names.map((name) => `"${name}"`).join()}\n1,2,3,4\n` });
    const { stdout } = await inspect(space, 'a.csv');
    expect(stdout).not.toMatch(/[\x1b\u009b]|\$\{/);
    expect(rowsOf(await runPasted(space, stdout))).toEqual([
      Object.fromEntries(names.map((name, at) => [name, at + 1])),
    ]);
  });
});
