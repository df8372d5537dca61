import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  chmodSync,
  chownSync,
  existsSync,
  openSync,
  readdirSync,
  renameSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { readFile } from 'node:fs/promises';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { generating } from '../support/messages.ts';
import { BINARY, eventually, freePort, scrape, workspace } from '../support/tiffin.ts';

const showing = (mapping: string) => ({ pipeline: { processors: [{ mapping }] }, output: { stdout: {} } });
const parsed = (lines: string[]) => lines.map((line) => JSON.parse(line));

test('file reads each match in turn, through the scanner that its name picks', async () => {
  const home = workspace({
    'in/a.txt': '\uFEFFone|two',
    'in/b.csv.gz': gzipSync('id;v\n1;10\n2\n3;30\n'),
    'in/c (1).json': '{"a":1} [2]',
    'in/d.log': '10: a\n b\n11: c',
    'in/e.bin': 'abc',
    'in/f.unknown': 'x',
  });
  utimesSync(home.path('in/a.txt'), 1e9, 1e9);
  const cases = Object.entries({
    txt$: { skip_bom: { into: { lines: { custom_delimiter: '|' } } } },
    gz$: { decompress: { algorithm: 'gzip', into: { csv: { custom_delimiter: ';', continue_on_error: true } } } },
    json$: { json_documents: {} },
    log$: { re_match: { pattern: '(?m)^\\d\\d:' } },
    bin$: { chunker: { size: 2 } },
  }).map(([re_match_name, scanner]) => ({ re_match_name, scanner }));
  const input = { file: { paths: ['./in/*', 'none/*.csv'], scanner: { switch: cases }, delete_on_finish: true } };
  const result = await home.run(
    { input, ...showing('root = [content().string(), @, errored()]') },
    { env: { TZ: 'UTC' } },
  );

  const messages = parsed(result.lines);
  expect(messages.map(([text]) => text)).toEqual([
    'one',
    'two',
    '{"id":"1","v":"10"}',
    '2',
    '{"id":"3","v":"30"}',
    '{"a":1}',
    '[2]',
    '10: a\n b\n',
    '11: c',
    'ab',
    'c',
  ]);
  expect(messages[0][1]).toEqual({ path: 'in/a.txt', mod_time: '2001-09-09T01:46:40Z', mod_time_unix: 1e9 });
  expect(messages[3].slice(1)).toMatchObject([{ csv_row: 1 }, true]);
  expect(result.stderr).toMatch(/f\.unknown was not read.*no case/);
  expect([result.code, existsSync(home.path('in/a.txt')), home.read('in/f.unknown')]).toEqual([1, false, 'x']);
});

test('stdin takes the older codec field, and multipart makes batches', async () => {
  const config = {
    input: { stdin: { codec: 'lines/multipart' } },
    ...showing('root = [content().string(), batch_size()]'),
  };
  const { lines, code } = await workspace().run(config, { stdin: 'a\nb\n\n\nc' });
  expect([code, ...lines]).toEqual([0, '["a",2]', '["b",2]', '["c",1]']);
});

test('csv fills batches across reads, waits for a named file, and keeps one that had a bad row', async () => {
  const rows = Array.from({ length: 25_000 }, (_, row) => `${row};a note\n`);
  const home = workspace({ 'a.csv': `Export\n\nID;note\n${rows.join('')}x;y\n` });
  const input = {
    csv: { paths: ['a.csv', 'b.csv'], batch_count: 10_000, columns: { id: 'integer' }, delete_on_finish: true },
  };
  const running = home.start({
    input,
    ...showing('root = if batch_index() == 0 { [this.id, batch_size(), @header] } else { deleted() }'),
  });
  await eventually(() => expect(running.lines()).toHaveLength(3));
  home.write('b.tmp', 'id\n7\n');
  renameSync(home.path('b.tmp'), home.path('b.csv'));

  const { lines, code, stderr } = await running.exited;
  const header = ['id', 'note'];
  expect(parsed(lines)).toEqual([
    [0, 10_000, header],
    [10_000, 10_000, header],
    [20_000, 5000, header],
    [7, 1, ['id']],
  ]);
  expect(stderr).toMatch(/column id: .*x.* is not a number.*25004/);
  expect([code, existsSync(home.path('a.csv')), existsSync(home.path('b.csv'))]).toEqual([1, true, false]);
});

test('csv_tail resumes after a kill, keeps bad rows, and shows what it holds', async () => {
  const home = workspace({ 'logs/a.csv': 'id,v\n9007199254740993,0.10\nbad\n007,2' });
  const port = await freePort();
  const config = {
    http: { address: `127.0.0.1:${port}` },
    input: { label: 'plant', csv_tail: { paths: ['./logs/*.csv'] } },
    buffer: { sqlite: { path: 'buffer.db' } },
    ...showing('root = this.merge(@)'),
  };
  const first = home.start(config);
  await eventually(async () => {
    expect(first.lines()).toHaveLength(1);
    const names = [
      'csv_tail_files',
      'csv_tail_held_bytes',
      'csv_tail_bad_rows',
      'csv_tail_lag_bytes',
      'buffer_backlog_messages',
    ];
    expect(await Promise.all(names.map((name) => scrape(port, name)))).toEqual([1, 5, 1, 0, 0]);
  });
  const { stderr } = await first.stop('SIGKILL');
  expect(stderr).toMatch(/dead letters: the row has 1 cell/);

  appendFileSync(home.path('logs/a.csv'), '5\n');
  renameSync(home.path('logs/a.csv'), home.path('logs/a.old'));
  home.write('logs/a.csv', 'v,id\n30,3\n');
  const second = home.start(config);
  await eventually(() => expect(second.lines()).toHaveLength(2));
  expect((await second.stop()).code).toBe(0);

  const place = (line: number) => ({
    path: 'logs/a.csv',
    line,
    row_id: expect.stringMatching(/^[\da-f]{16}-[\da-f]{16}-\d+$/),
  });
  expect(parsed([...first.lines(), ...second.lines()])).toEqual([
    { id: '9007199254740993', v: '0.10', ...place(2) },
    { id: '007', v: '25', ...place(4) },
    { id: '3', v: '30', ...place(2) },
  ]);
  const letters = await home.command(['buffer', 'dead', 'list', 'buffer.db', '--json']).exited;
  expect(letters.lines).toEqual([expect.stringMatching(/the row has 1 cell/)]);
});

test('with no buffer, a row that was delivered but not confirmed comes again with the same row_id', async () => {
  const home = workspace({ 'a.csv': 'id,v\n1,10\n2,20' });
  const input = { batched: { child: { csv_tail: { paths: ['a.csv'], follow: false } }, policy: { count: 100 } } };
  const ids = { stdout: {}, processors: [{ mapping: 'root = @row_id' }] };
  const stuck = { drop: {}, processors: [{ sleep: { duration: '1h' } }] };
  const first = home.start({ input, output: { broker: { outputs: [ids, stuck] } } });
  await eventually(() => expect(first.lines()).toHaveLength(2));
  await first.stop('SIGKILL');

  expect(await home.run({ input, output: ids })).toMatchObject({ code: 0, lines: first.lines() });
  expect(await home.run({ input, output: ids })).toMatchObject({ code: 0, lines: [] });
});

test('a folder of small, empty and large files is read whole and in order, and each is deleted', async () => {
  const sizes = Array.from({ length: 300 }, (_, file) => (file % 50 === 7 ? 20_000 : file % 4));
  const linesIn = (file: number) => Array.from({ length: sizes[file]! }, (_, line) => `${file}:${line}`);
  const name = (file: number) => `in/${1000 + file}.txt`;
  const home = workspace(Object.fromEntries(sizes.map((_, file) => [name(file), linesIn(file).join('\n')])));
  const input = { file: { paths: ['in/*'], delete_on_finish: true } };
  const { lines } = await home.run({ input, ...showing('root = @path + " " + content().string()') });

  expect(lines.join()).toBe(sizes.flatMap((_, file) => linesIn(file).map((line) => `${name(file)} ${line}`)).join());
  expect(readdirSync(home.path('in'))).toEqual([]);
});

test.each([
  ['all-bytes', { file: { path: 'out/${! content() }', codec: 'all-bytes' } }],
  ['the file cache', { cache: { target: 'files', key: '${! content() }' } }],
])('%s keeps the mode and owner of a file that it replaces', async (_, output) => {
  const home = workspace({ 'out/private': 'old', 'out/shared': 'old' });
  chmodSync(home.path('out/private'), 0o600);
  chmodSync(home.path('out/shared'), 0o664);
  if (process.geteuid?.() === 0) chownSync(home.path('out/shared'), 12_345, 12_346);
  const names = ['private', 'shared'];
  const access = () =>
    names.map((name) => statSync(home.path(`out/${name}`))).map(({ mode, uid, gid }) => [mode, uid, gid]);
  const before = access();

  await home.run({
    input: generating(names),
    output,
    cache_resources: [{ label: 'files', file: { directory: 'out' } }],
  });
  expect(names.map((name) => home.read(`out/${name}`))).toEqual(names);
  expect(access()).toEqual(before);
});

test.each(['lines', 'all-bytes'])('%s makes a file for each message, in folders that are new', async (codec) => {
  const home = workspace({});
  const names = Array.from({ length: 100 }, (_, at) => `${at % 7}/deep/${at}`);
  await home.run({ input: generating(names), output: { file: { path: 'out/${! content() }', codec } } });
  expect(names.map((name) => home.read(`out/${name}`).trimEnd())).toEqual(names);
});

test('all-bytes writes through a symbolic link, and into a pipe', async () => {
  const home = workspace({ target: 'old', 'out/other': '' });
  symlinkSync('../target', home.path('out/link'));
  execFileSync('mkfifo', [home.path('out/pipe')]);
  const piped = readFile(home.path('out/pipe'), 'utf8');
  await home.run({
    input: generating(['link', 'pipe']),
    output: { file: { path: 'out/${! content() }', codec: 'all-bytes' } },
  });
  expect([home.read('target'), await piped]).toEqual(['link', 'pipe']);
});

test.runIf(process.platform === 'linux')('stdout leaves no torn line in a file that was full', async () => {
  const row = 'x'.repeat(100);
  const config = { http: { enabled: false }, input: generating([row]), output: { stdout: {} } };
  const home = workspace({ 'config.yaml': JSON.stringify(config) });
  const child = spawn('prlimit', ['--fsize=40:unlimited', process.execPath, BINARY, 'run', home.path('config.yaml')], {
    stdio: ['ignore', openSync(home.path('out'), 'w'), 'pipe'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  await eventually(() => expect(log).toContain('EFBIG'));
  execFileSync('prlimit', [`--pid=${child.pid}`, '--fsize=unlimited']);
  await once(child, 'close');
  expect(new Set(home.lines('out'))).toEqual(new Set([row]));
});
