import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { BINARY, eventually, freePort, scrape, workspace } from '../support/tiffin.ts';

const QUIET = ['-s', 'http.enabled=false'];
const saying = (text: string, interval = '1h') => ({ generate: { interval, mapping: `root = "${text}"` } });

describe('test', () => {
  const config = `
pipeline:
  processors:
    - label: fetch
      http: { url: "http://127.0.0.1:1/" }
    - mapping: 'root = this.merge({"unit": "\${UNIT:C}"})'`;
  const tests = (unit: string) => `
tests:
  - name: with a mock
    environment: { UNIT: F }
    mocks: { fetch: { mapping: "root.n = this.n * 2\\nmeta k = 5" } }
    input_batch: [{ json_content: { n: 2 } }]
    output_batches:
      - - json_equals: { n: 4, unit: ${unit} }
          json_contains: '{"n": 4}'
          content_matches: '^\\{"n":\\d'
          metadata_equals: { k: 5 }
          bloblang: this.n > 3
  - name: a mapping in a file
    target_mapping: ./shout.blobl
    input_batch: [{ file_content: ./in.txt }]
    output_batches: [[{ content_equals: HI }]]`;
  const run = (unit: string) =>
    workspace({
      'c/a.yaml': config,
      'c/a_bento_test.yaml': tests(unit),
      'c/shout.blobl': 'root = content().uppercase()',
      'c/in.txt': 'hi',
    }).command(['test', './...']).exited;

  it('passes, with mocks, variables and files', async () => {
    expect(await run('F')).toMatchObject({ code: 0, lines: ["Test 'c/a.yaml' succeeded", '2 passed, 0 failed'] });
  });

  it('fails with what was expected and what came', async () => {
    const { code, stdout } = await run('K');
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /with a mock:\s+batch 0 message 0: json_equals:\s+expected: {"n":4,"unit":"K"}\s+received: {"n":4,"unit":"F"}/,
    );
  });
});

describe('describing', () => {
  it('creates a config with defaults, which lints once what is required is there', async () => {
    const folder = workspace();
    const { stdout } = await folder.command(['create', 'stdin/split/file,drop']).exited;
    expect(stdout).toContain('path: "" # required');
    expect(parse(stdout).pipeline.processors).toEqual([{ split: { size: 1, byte_size: 0 } }]);
    folder.write('a.yaml', stdout);
    expect(await folder.command(['lint', 'a.yaml']).exited).toMatchObject({ code: 0, stderr: '' });
  });

  it('echoes a config with its secrets hidden', async () => {
    const outputs = [
      {
        sql_insert: {
          driver: 'mysql',
          dsn: 'ann:${PASSWORD}@tcp(db)/x',
          table: 't',
          columns: ['a'],
          args_mapping: 'root = [1]',
        },
      },
      {
        http_client: {
          url: 'https://ann:hunter2@db/',
          headers: { Authorization: 'Bearer hunter2' },
          basic_auth: { password: 'hunter2' },
        },
      },
    ];
    const folder = workspace({ 'a.yaml': stringify({ output: { broker: { outputs } } }) });
    const { stdout } = await folder.command(['-c', 'a.yaml', 'echo'], { env: { PASSWORD: 'hunter2' } }).exited;
    expect(parse(stdout).output.broker).toMatchObject({
      pattern: 'fan_out',
      outputs: [{ sql_insert: { dsn: 'ann:***@tcp(db)/x' } }, {}],
    });
    expect(stdout).not.toContain('hunter2');
  });

  it('lists components', async () => {
    const { stdout } = await workspace().command(['list', '--format', 'json', 'buffers']).exited;
    expect(JSON.parse(stdout)).toEqual({ buffers: ['memory', 'none', 'sqlite', 'system_window'] });
  });
});

describe('templates', () => {
  const template = (expected: string) => `
name: repeat
type: input
fields: [{ name: text, type: string }, { name: times, type: int, default: 2 }]
mapping: 'root.generate = {"count": this.times, "interval": "", "mapping": "root = " + this.text.quote()}'
metrics_mapping: this.replace("input", $label)
tests: [{ name: twice, config: { text: a }, expected: { generate: { count: 2, interval: "", mapping: 'root = "${expected}"' } } }]`;

  it('stand in for a component, with its label, processors and metrics', async () => {
    const folder = workspace({ 't.yaml': template('a') });
    const input = { label: 'echo', repeat: { text: 'hi' }, processors: [{ mapping: 'root = content().uppercase()' }] };
    const { lines } = await folder.run(
      { input, metrics: { prometheus: { file_output_path: 'metrics' } } },
      { args: ['-t', 't.yaml'] },
    );
    expect(lines).toEqual(['HI', 'HI']);
    expect(folder.read('metrics')).toContain('echo_received{label="echo",path="root.input"} 2');
    expect((await folder.run({ input: { repeat: { txt: 1 } } }, { args: ['-t', 't.yaml'] })).stderr).toContain(
      'did you mean "text"',
    );
  });

  it('are linted with their tests', async () => {
    const folder = workspace({ 'good.yaml': template('a'), 'bad.yaml': template('b') });
    expect((await folder.command(['template', 'lint', 'good.yaml']).exited).code).toBe(0);
    expect((await folder.command(['template', 'lint', 'bad.yaml']).exited).code).toBe(1);
  });
});

describe('streams', () => {
  it('runs a folder in one process, with shared resources, inproc and a label for each stream', async () => {
    const port = await freePort();
    const remember = { cache: { resource: 'shared', operator: 'set', key: 'k', value: 'remembered' } };
    const folder = workspace({
      'root.yaml': stringify({
        http: { address: `127.0.0.1:${port}` },
        cache_resources: [{ label: 'shared', memory: {} }],
      }),
      's/a.yaml': stringify({ input: saying('x'), pipeline: { processors: [remember] }, output: { inproc: 'pipe' } }),
      's/more/b.yaml': stringify({
        input: { inproc: 'pipe', processors: [{ cache: { resource: 'shared', operator: 'get', key: 'k' } }] },
      }),
    });
    const running = folder.command(['-c', 'root.yaml', 'streams', 's']);
    await eventually(async () => expect(await scrape(port, 'output_sent', 'stream="more_b"')).toBe(1));
    expect(await running.stop()).toMatchObject({ code: 0, lines: ['remembered'] });
  });

  it('lets a stream deliver through inproc what it still holds at shutdown', async () => {
    const slow = { processors: [{ log: { message: 'has one' } }, { sleep: { duration: '500ms' } }] };
    const folder = workspace({
      's/a.yaml': stringify({ input: saying('x'), buffer: { memory: {} }, pipeline: slow, output: { inproc: 'pipe' } }),
      's/b.yaml': stringify({ input: { batched: { child: { inproc: 'pipe' }, policy: { count: 9 } } } }),
    });
    const running = folder.command([...QUIET, 'streams', 's']);
    await eventually(() => expect(running.log()).toContain('has one'));
    expect(await running.stop()).toMatchObject({ code: 0, lines: ['x'] });
  });

  it("gives a restarted stream the root's output resource again", async () => {
    const stream = (text: string) => stringify({ input: saying(text), output: { resource: 'screen' } });
    const root = stringify({ output_resources: [{ label: 'screen', stdout: {} }] });
    const folder = workspace({ 'root.yaml': root, 's/a.yaml': stream('a1') });
    const running = folder.command([...QUIET, '-c', 'root.yaml', '-w', 'streams', 's']);
    await eventually(() => expect(running.lines()).toEqual(['a1']));
    folder.write('s/a.yaml', stream('a2'));
    await eventually(() => expect(running.lines()).toEqual(['a1', 'a2']));
  });

  it('carries back-pressure through inproc', async () => {
    const port = await freePort();
    const folder = workspace({
      's/a.yaml': stringify({ input: saying('x', ''), output: { inproc: 'pipe' } }),
      's/b.yaml': stringify({ input: { inproc: 'pipe' }, output: { file: { path: '.' } } }),
    });
    folder.command(['-s', `http.address=127.0.0.1:${port}`, 'streams', 's']);
    await eventually(async () => expect(await scrape(port, 'output_error', 'stream="b"')).toBeGreaterThan(4));
    expect(await scrape(port, 'input_received', 'stream="a"')).toBeLessThan(50_000);
  });

  it('restarts only the stream whose file changed', async () => {
    const stream = (text: string) => stringify({ input: saying(text) });
    const folder = workspace({ 's/a.yaml': stream('a1'), 's/b.yaml': stream('b1') });
    const running = folder.command([...QUIET, '-w', 'streams', 's']);
    await eventually(() => expect(running.lines()).toHaveLength(2));
    folder.write('s/a.yaml', stream('a2'));
    folder.write('s/c.yaml', stream('c1'));
    await eventually(() => expect(running.lines()).toHaveLength(4));
    expect((await running.stop()).lines.sort()).toEqual(['a1', 'a2', 'b1', 'c1']);
  });
});

describe('reloading', () => {
  const config = (tag: string, buffer: object) =>
    stringify({
      input: { label: 'rows', csv_tail: { paths: ['in.csv'], poll_interval: '10ms' } },
      buffer,
      pipeline: { processors: [{ mapping: `root = "${tag} " + this.id` }] },
      output: { file: { path: 'out' } },
    });

  it('waits for a slow output, and moves the log when the new config writes to standard output', async () => {
    const folder = workspace({
      'a.yaml': stringify({
        input: { broker: { inputs: [{ stdin: {} }, saying('0')] } },
        output: { file: { path: 'out' }, processors: [{ sleep: { duration: '50ms' } }] },
        shutdown_timeout: '3s',
      }),
    });
    const running = folder.command([...QUIET, '-w', 'run', 'a.yaml'], { stdin: 'x\n'.repeat(70) });
    await eventually(() => expect(folder.read('out')).toContain('x'));
    folder.write('a.yaml', stringify({ input: saying('new') }));
    await eventually(() => expect(running.lines()).toContain('new'));
    expect(await running.stop()).toMatchObject({ code: 0, stderr: expect.stringContaining('Reloaded') });
    expect(folder.lines('out')).toHaveLength(71);
  });

  it('loses no row, and keeps the old config when the new one is broken or cannot open', async () => {
    const buffer = { sqlite: { path: 'buffer.db' } };
    const folder = workspace({ 'a.yaml': config('old', buffer), 'in.csv': 'id,v\n', 'other.db': 'not a database' });
    const running = folder.command([...QUIET, '-w', 'run', 'a.yaml']);
    let rows = 0;
    const writer = setInterval(() => appendFileSync(folder.path('in.csv'), `${++rows},x\n`), 2);
    try {
      await eventually(() => expect(folder.read('out')).toContain('old'));
      folder.write('a.yaml', 'input: { nonsense: {} }');
      await eventually(() => expect(running.log()).toContain('the old one stays in use'));
      folder.write('a.yaml', config('never', { sqlite: { path: 'other.db' } }));
      await eventually(() => expect(running.log()).toContain('Going back'));
      folder.write('a.yaml', config('new', buffer));
      await eventually(() => expect(folder.read('out')).toContain('new'));
    } finally {
      clearInterval(writer);
    }
    await eventually(() =>
      expect(folder.lines('out').map((line) => Number(line.split(' ')[1]))).toEqual(
        Array.from({ length: rows }, (_, at) => at + 1),
      ),
    );
    expect((await running.stop()).code).toBe(0);
  });

  it('waits for a memory buffer to empty, however long the outage', async () => {
    const held = (text: string) =>
      stringify({
        input: saying(text),
        buffer: { memory: {} },
        output: { file: { path: 'out' } },
        shutdown_timeout: '100ms',
      });
    const folder = workspace({ 'a.yaml': held('old') });
    mkdirSync(folder.path('out'));
    const running = folder.command([...QUIET, '-w', 'run', 'a.yaml']);
    await eventually(() => expect(running.log()).toContain('EISDIR'));
    folder.write('a.yaml', held('new'));
    await eventually(() => expect(running.log()).toContain('The reload waits'));
    rmSync(folder.path('out'), { recursive: true });
    await eventually(() => expect(folder.lines('out')).toEqual(['old', 'new']));
  });

  it('waits for what an input cannot deliver again', async () => {
    const held = (input: object) => stringify({ input, output: { file: { path: 'out' } }, shutdown_timeout: '100ms' });
    const folder = workspace({ 'a.yaml': held({ stdin: {} }) });
    mkdirSync(folder.path('out'));
    const running = folder.command([...QUIET, '-w', 'run', 'a.yaml']);
    running.child.stdin.write('old\n');
    await eventually(() => expect(running.log()).toContain('EISDIR'));
    folder.write('a.yaml', held(saying('new')));
    await eventually(() => expect(running.log()).toContain('The reload waits'));
    await sleep(300);
    rmSync(folder.path('out'), { recursive: true });
    await eventually(() => expect(folder.lines('out')).toEqual(['old', 'new']));
  });
});

describe('preview', () => {
  const config = {
    input: { csv_tail: { paths: ['in.csv'] } },
    buffer: { sqlite: { path: 'buffer.db', post_processors: [{ mapping: 'root = this.id.number()' }] } },
    output: {
      label: 'disk',
      broker: {
        outputs: [{ file: { path: 'out' } }],
        batching: { count: 2, processors: [{ archive: { format: 'json_array' } }] },
      },
    },
  };

  it('prints what the output would get, and leaves no trace', async () => {
    const folder = workspace({ 'a.yaml': stringify(config), 'in.csv': 'id,v\n1,a\n2,b\n3,c\n' });
    expect(await folder.command(['preview', 'a.yaml']).exited).toMatchObject({ code: 0, lines: ['[1,2]', '[3]'] });
    expect((await folder.command(['preview', '-n', '1', 'a.yaml']).exited).lines).toEqual(['[1,2]']);
    expect(readdirSync(folder.folder).sort()).toEqual(['a.yaml', 'in.csv']);
  });

  it('does not acknowledge, so a file that is deleted once read stays', async () => {
    const folder = workspace({
      'a.yaml': 'input: { file: { paths: [in], delete_on_finish: true }, processors: [{ mapping: root = deleted() }] }',
      in: 'x\n',
    });
    expect((await folder.command(['preview', 'a.yaml']).exited).code).toBe(0);
    expect(folder.read('in')).toBe('x\n');
  });
});

it('in a terminal, a finite job ends with a summary', () => {
  const folder = workspace({
    'a.yaml': stringify({
      input: { generate: { count: 1500, interval: '', mapping: 'root = 1' } },
      output: { drop: {} },
    }),
  });
  const command = `"${process.execPath}" "${BINARY}" ${QUIET.join(' ')} run a.yaml`;
  expect(
    execFileSync('script', ['--quiet', '--command', command, '/dev/null'], { cwd: folder.folder, encoding: 'utf8' }),
  ).toMatch(/1,500 read, 1,500 delivered in [\d.]+ s/);
});
