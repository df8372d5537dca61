import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { describe, expect, it } from 'vitest';
import { eventually, freePort, linesOf, scrape, workspace } from '../support/tiffin.ts';

const once = { generate: { interval: '1h', mapping: 'root = 1' } };
const flood = { generate: { interval: '', mapping: 'root = counter()' } };

async function serving(config: object, folder = workspace()) {
  const port = await freePort();
  const running = folder.start({ http: { address: `127.0.0.1:${port}` }, ...config });
  const get = (path: string) => fetch(`http://127.0.0.1:${port}${path}`);
  await eventually(() => get('/ping'));
  return { ...running, port, get, text: async (path: string) => (await get(path)).text() };
}

describe('the HTTP port', () => {
  it("has Bento's endpoints and metric names", async () => {
    const { port, get, text } = await serving({
      input: { label: 'in', ...once },
      pipeline: { processors: [{ mapping: 'root = throw("x")' }, { catch: [] }] },
    });
    await eventually(async () => expect(await scrape(port, 'output_sent', 'label="",path="root.output"')).toBe(1));
    expect(await scrape(port, 'input_received', 'label="in",path="root.input"')).toBe(1);
    expect(await scrape(port, 'processor_error', 'path="root.pipeline.processors.0"')).toBe(1);
    expect(await scrape(port, 'input_latency_ns', 'quantile="0.99"')).toBeGreaterThan(0);
    expect([await text('/ping'), await text('/bento/ping'), await text('/ready')]).toEqual(['pong', 'pong', 'OK']);
    expect(Object.keys(await (await get('/endpoints')).json())).toEqual(
      expect.arrayContaining(['/metrics', '/stats', '/version']),
    );
    expect((await get('/nothing')).status).toBe(404);
  });

  it("gives a resource Bento's path", async () => {
    const { port } = await serving({ input: { resource: 'in' }, input_resources: [{ label: 'in', ...once }] });
    const labels = 'label="in",path="root.input_resources"';
    await eventually(async () => expect(await scrape(port, 'input_received', labels)).toBe(1));
  });

  it('maps metrics, and gives histograms in seconds', async () => {
    const mapping = 'meta path = deleted()\nroot = if this.has_prefix("output") { "t_" + this } else { deleted() }';
    const { port, text } = await serving({
      input: once,
      metrics: { mapping, prometheus: { use_histogram_timing: true, histogram_buckets: [60] } },
    });
    await eventually(async () =>
      expect(await scrape(port, 't_output_latency_ns_bucket', '{label="",le="60"}')).toBe(1),
    );
    expect(await text('/metrics')).not.toContain('input_');
  });

  it('is not ready during an outage, while the input is held back and /ping still answers', async () => {
    const folder = workspace();
    mkdirSync(folder.path('out'));
    const { port, get, text } = await serving({ input: flood, output: { file: { path: 'out' } } }, folder);
    await eventually(async () => expect(await scrape(port, 'output_error')).toBeGreaterThan(3));
    expect([(await get('/ready')).status, await text('/ping')]).toEqual([503, 'pong']);
    expect(await scrape(port, 'input_received')).toBeLessThan(100_000);
    rmSync(folder.path('out'), { recursive: true });
    await eventually(async () => expect((await get('/ready')).status).toBe(200));
  });

  it.each([0, 1])('is not ready once copy %i of an input has lost its connection', async (copy) => {
    const sockets: Socket[] = [];
    const port = await freePort();
    const server = createServer((socket) => sockets.push(socket.on('error', () => {}))).listen(port, '127.0.0.1');
    const inputs = [{ socket: { network: 'tcp', address: `127.0.0.1:${port}` } }];
    const { get } = await serving({ input: { broker: { copies: 2, inputs } } });
    await eventually(async () => expect([sockets.length, (await get('/ready')).status]).toEqual([2, 200]));
    server.close();
    sockets[copy]!.destroy();
    await eventually(async () => expect((await get('/ready')).status).toBe(503));
  });
});

describe('shutdown', () => {
  it.each([{ none: {} }, { memory: { limit: '1MB' } }])(
    'delivers all that was read, partial batches too, behind %j',
    async (buffer) => {
      const folder = workspace();
      const output = { broker: { outputs: [{ file: { path: 'out' } }], batching: { count: 777 } } };
      const running = folder.start({
        input: flood,
        buffer,
        output,
        metrics: { prometheus: { file_output_path: 'metrics' } },
      });
      await eventually(() => expect(folder.read('out')).not.toBe(''));
      expect((await running.stop()).code).toBe(0);
      const lines = folder.lines('out');
      expect(lines.every((line, index) => Number(line) === index + 1)).toBe(true);
      expect(folder.read('metrics')).toContain(`input_received{label="",path="root.input"} ${lines.length}\n`);
    },
  );

  it('exits 1 when time runs out with messages undelivered', async () => {
    const running = workspace().start({ input: once, output: { file: { path: '.' } }, shutdown_timeout: '200ms' });
    await eventually(() => expect(running.log()).toContain('EISDIR'));
    expect(await running.stop()).toMatchObject({ code: 1, log: expect.stringContaining('messages not delivered') });
  });

  it('goes on serving for shutdown_delay after a finite input ends', async () => {
    const { port, stop } = await serving({
      input: { generate: { count: 1, mapping: 'root = 1' } },
      shutdown_delay: '1h',
    });
    await eventually(async () => expect(await scrape(port, 'output_sent')).toBe(1));
    expect((await stop()).code).toBe(0);
  });
});

describe('logs', () => {
  const logging = (message: string) => ({
    input: { generate: { count: 1, mapping: 'root = 1' } },
    pipeline: { processors: [{ label: 'say', log: { message } }] },
  });

  it('go to standard error when any output writes to standard output', async () => {
    const { stdout, stderr } = await workspace().run({
      ...logging('a "b"'),
      logger: { add_timestamp: false },
      output: { broker: { outputs: [{ stdout: {} }] } },
    });
    expect(stdout).toBe('1\n');
    expect(linesOf(stderr)).toContain(
      'level=info msg="a \\"b\\"" @service=tiffin label=say path=root.pipeline.processors.0',
    );
  });

  it('rotate in a file, keeping the one before', async () => {
    const folder = workspace({ 'logs/t.log': 'x'.repeat(10 << 20), 'logs/t-2020-01-01T00-00-00.000.log': 'older' });
    await folder.run({ ...logging('hello'), logger: { file: { path: 'logs/t.log', rotate: true } } });
    expect(readdirSync(folder.path('logs')).sort()).toEqual([expect.stringMatching(/^t-(?!2020)/), 't.log']);
    expect(folder.read('logs/t.log')).toContain('msg=hello');
  });

  it('stop the program before it reads if their file cannot be written', async () => {
    const { code, stdout, stderr } = await workspace().run({
      ...logging('hello'),
      logger: { level: 'error', file: { path: '.' } },
    });
    expect([code, stdout, linesOf(stderr)]).toEqual([1, '', [expect.stringMatching(/^cannot open the log file/)]]);
  });

  it('hide a password inside a field', async () => {
    const log = { message: 'x', fields_mapping: 'root.a = {"b": ["postgres://ann:hunter2@db"]}' };
    const { stderr } = await workspace().run({ ...logging(''), pipeline: { processors: [{ log }] } });
    expect(stderr).toContain('ann:***@db');
    expect(stderr).not.toContain('hunter2');
  });

  it('can be JSON, and hide passwords', async () => {
    const text = 'postgres://ann:hunter2@db/x bob:swordfish@tcp(db)/x host=db password=letmein';
    const { lines } = await workspace().run({
      ...logging(text),
      output: { drop: {} },
      logger: { format: 'json', add_timestamp: true },
    });
    expect(lines.map((line) => JSON.parse(line))).toContainEqual(
      expect.objectContaining({
        level: 'info',
        time: expect.any(String),
        msg: 'postgres://ann:***@db/x bob:***@tcp(db)/x host=db password=***',
      }),
    );
  });
});

describe('as a service', () => {
  it('reloads on SIGHUP, and keeps the old config if the new one has a mistake', async () => {
    const saying = (word: string) =>
      `input: {generate: {interval: 20ms, mapping: 'root = "${word}"'}}\nhttp: {enabled: false}`;
    const space = workspace({ 'a.yaml': saying('old') });
    const tiffin = space.command(['run', 'a.yaml']);
    await eventually(() => expect(tiffin.lines()).toContain('old'));
    space.write('a.yaml', 'input: {nothing: {}}');
    tiffin.child.kill('SIGHUP');
    await eventually(() => expect(tiffin.log()).toMatch(/^time="\d{4}-.*the old one stays in use/m));
    space.write('a.yaml', saying('new'));
    tiffin.child.kill('SIGHUP');
    await eventually(() => expect(tiffin.lines()).toContain('new'));
    expect((await tiffin.stop()).code).toBe(0);
  });

  it('reads a variable from a file, and hides it', async () => {
    const config = `
      input: {generate: {count: 1, mapping: 'root = "\${KEY}" + "\${SET}"'}}
      pipeline: {processors: [{log: {message: 'using \${KEY}'}}]}
      http: {enabled: false}`;
    const space = workspace({ 'a.yaml': config, key: 'hunter22\r\n' });
    const env = { KEY_FILE: 'key', SET: '!', SET_FILE: 'key' };
    const { stdout, stderr } = await space.command(['run', 'a.yaml'], { env }).exited;
    expect([stdout, stderr]).toEqual(['hunter22!\n', expect.stringContaining('using ***')]);
    const echoed = await space.command(['echo', 'a.yaml'], { env }).exited;
    expect(echoed.log).toContain('using ***');
    expect(echoed.log).not.toContain('hunter22');

    const missing = await space.command(['run', '--chilled', 'a.yaml'], { env: { ...env, KEY_FILE: 'gone' } }).exited;
    expect(missing).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/a.yaml:2:.*cannot read KEY_FILE: ENOENT/),
    });
  });

  it('does not start if the port that the config chose is taken', async () => {
    const { port } = await serving({ input: once });
    const { code, log } = await workspace().run({ http: { address: `127.0.0.1:${port}` }, input: once });
    expect([code, log]).toEqual([1, expect.stringContaining('Cannot open the HTTP port')]);
  });

  it('says in one line that a platform lacks a native part', async () => {
    const space = workspace({ 'arm.cjs': `Object.defineProperty(process, 'arch', { value: 'arm' });` });
    const { code, log } = await space.run({ input: once }, { env: { NODE_OPTIONS: '--require ./arm.cjs' } });
    expect([code, linesOf(log)]).toEqual([1, [expect.stringContaining('no build for linux arm')]]);
  });
});
