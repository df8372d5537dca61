/** Whatever keeps rows from their destination shows in health, with its kind and the next step. */
import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, rmSync, truncateSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { bufferSpace, numbered, query, range, TO_FILE } from '../support/buffer.ts';
import { clocks } from '../support/faults/time.ts';
import { httpServer } from '../support/http.ts';
import { startWatched, watching, type Running } from '../support/running.ts';
import { BINARY, eventually, freePort } from '../support/tiffin.ts';

const BUFFER = { sqlite: { path: 'buffer.db' } };
const TICKING = { generate: { interval: '20ms', mapping: 'root.card = "4111-private"' } };
const IDLE = { stdin: {} };
const csv = (rows: number) =>
  `id,v\n${range(rows)
    .map((id) => `${id},x\n`)
    .join('')}`;

const becomes = (tiffin: Running, ...expected: string[]) =>
  eventually(async () => expect(await tiffin.health(), tiffin.log()).toEqual(expected));
const firstTrouble = async (tiffin: Running) => (await tiffin.report()).troubles[0]!;
const deadUrl = async () => `http://127.0.0.1:${await freePort()}/`;
/** Runs a command as it was given, from another folder. */
const paste = (command: string) => execSync(command.replace(/^tiffin/, BINARY), { cwd: '/', encoding: 'utf8' });

describe('an output', () => {
  it.each([
    ['connection refused', undefined],
    ['HTTP 401', 401],
    ['HTTP 500', 500],
    ['timeout', 0],
  ])('that fails says "%s" everywhere, and shows no payload or secret', async (kind, status) => {
    const server = await httpServer(
      ({ body }, response) => status && response.writeHead(status).end(`ECONNREFUSED ${body}`),
    );
    const { host } = new URL(status === undefined ? await deadUrl() : server.url);
    const space = bufferSpace();
    const http_client = { url: `http://user:private@${host}/private?key=private`, retries: 0, timeout: '200ms' };
    const began = Date.now();
    const tiffin = await startWatched(
      { input: TICKING, buffer: BUFFER, output: { label: 'cloud', http_client } },
      space,
    );
    await becomes(tiffin, 'failing', kind);

    const { since, ...trouble } = await firstTrouble(tiffin);
    expect(trouble).toMatchObject({
      part: 'cloud',
      subject: host,
      command: expect.stringMatching(/^nc |^tiffin buffer/),
    });
    expect([since >= began, await tiffin.status('/ready')]).toEqual([true, 503]);
    expect(await tiffin.text('/ready')).toBe(`cloud: ${kind} (${host})\n`);
    expect(await tiffin.metric('health_state', 'failing')).toBe(1);
    expect(await tiffin.metric('health_trouble_since_timestamp_seconds', `kind="${kind}"`)).toBe(
      Math.floor(since / 1000),
    );
    expect(await space.status()).toMatchObject({ health: 'failing', troubles: [{ kind, detail: expect.any(String) }] });
    expect(tiffin.log()).toMatch(new RegExp(`health=failing .*trouble="?${kind}`));
    for (const path of ['/status', '/metrics', '/ready']) expect(await tiffin.text(path)).not.toContain('private');
    expect((await firstTrouble(tiffin)).since).toBe(since);
  });

  it('that is dead stays failing under a fallback, which degrades health until it is back', async () => {
    const url = await deadUrl();
    const fallback = [{ http_client: { url, retries: 0 } }, TO_FILE];
    const tiffin = await startWatched({ input: TICKING, output: { fallback } });
    await becomes(tiffin, 'degraded', 'connection refused');
    await eventually(async () => expect(await tiffin.metric('output_error')).toBeGreaterThan(3));
    expect((await tiffin.parts()).slice(-2).map(({ state }) => state)).toEqual(['failing', 'working']);
    expect([await tiffin.status('/ready'), tiffin.log().includes('Working again')]).toEqual([200, false]);

    const server = createServer((_, response) => response.end()).listen(Number(new URL(url).port), '127.0.0.1');
    onTestFinished(() => void server.close());
    await becomes(tiffin, 'healthy');
  });

  it.each([
    ['failing', 'alone', []],
    ['degraded', 'beside one that works', [TO_FILE]],
  ])('that is dead under drop_on is %s %s', async (health, _, others) => {
    const drop_on = { error: true, output: { http_client: { url: await deadUrl(), retries: 0 } } };
    const tiffin = await startWatched({ input: TICKING, output: { broker: { outputs: [{ drop_on }, ...others] } } });
    await eventually(async () => expect(await tiffin.metric('output_dropped')).toBeGreaterThan(3));
    expect([await tiffin.health(), tiffin.log().includes('Working again')]).toEqual([
      [health, 'connection refused'],
      false,
    ]);
  });

  it('that is idle notices its server go and come back, and sends it no request', async () => {
    const { server, url, requests } = await httpServer();
    const space = bufferSpace();
    const tiffin = await startWatched(
      { input: IDLE, output: { http_client: { url } } },
      space,
      clocks(space.path('clock')),
    );
    await once(server, 'connection');
    server.close();
    await becomes(tiffin, 'failing', 'connection refused');
    server.listen(Number(new URL(url).port), '127.0.0.1');
    await becomes(tiffin, 'healthy');
    expect(requests).toEqual([]);
  });

  it('that waits for Retry-After is failing meanwhile', async () => {
    const { url } = await httpServer((_, response) => response.writeHead(429, { 'retry-after': '120' }).end());
    await becomes(await startWatched({ input: TICKING, output: { http_client: { url } } }), 'failing', 'HTTP 429');
  });

  it('that is not read from is failing until it is', async () => {
    const space = bufferSpace();
    const tiffin = await startWatched(
      { input: numbered(0, 1000), output: { stdout: {} } },
      space,
      clocks(space.path('clock')),
    );
    tiffin.child.stdout.removeAllListeners('data').pause();
    await becomes(tiffin, 'failing', 'no progress');
    tiffin.child.stdout.resume();
    await becomes(tiffin, 'healthy');
  });

  it('is told from others of its type by its file', async () => {
    const outputs = ['a', 'b', 'c'].map((path) => ({ file: { path } }));
    const tiffin = await startWatched({ input: IDLE, output: { broker: { outputs } } });
    expect((await tiffin.parts()).slice(-3).map(({ target }) => target)).toEqual(['a', 'b', 'c']);
  });
});

describe('rows that are set aside', () => {
  it.each([BUFFER, { none: {} }])(
    'degrade health behind %j, until the command to paste has led to them',
    async (buffer) => {
      const output = {
        switch: {
          cases: [
            { check: 'this.n != 2', output: TO_FILE },
            { output: { label: 'picky', file: { path: '${! "../" + this.n.string() }' } } },
          ],
        },
      };
      const tiffin = await startWatched({ input: IDLE, buffer, output }, bufferSpace());
      tiffin.child.stdin.write('{"n":1}\n{"n":2}\n{"n":3}\n');
      await becomes(tiffin, 'degraded', 'dead letters');
      const { command, advice } = await firstTrouble(tiffin);
      expect([advice, await tiffin.status('/ready')]).toEqual([expect.stringContaining('the last from picky'), 200]);
      expect(paste(command!)).toContain('picky');
      paste(`${command!.replace('dead list', 'dead delete')} --all --yes`);
      await becomes(tiffin, 'healthy');
    },
  );

  const failingOnText = { label: 'culprit', mapping: 'root = this.v.number()' };
  it.each([
    ['it fails on every row', {}, { pipeline: { processors: [failingOnText] } }],
    [
      'every row is refused',
      {},
      { output: { label: 'culprit', file: { path: 'out/${! if this.v == "x" { "../../up" } else { "rows" } }' } } },
    ],
    ['no row can be read', { columns: { v: 'number' }, detect_notes: false }, {}],
  ])('are failing while %s', async (kind, settings, config) => {
    const space = bufferSpace({ 'in.csv': csv(30) });
    const input = {
      label: Object.keys(config).length > 0 ? '' : 'culprit',
      csv_tail: { paths: ['in.csv'], ...settings },
    };
    const tiffin = await startWatched({ input, buffer: BUFFER, output: TO_FILE, ...config }, space);
    await becomes(tiffin, 'failing', kind, 'dead letters');
    expect((await firstTrouble(tiffin)).part).toBe('culprit');
    appendFileSync(space.path('in.csv'), '31,5\n');
    await becomes(tiffin, 'degraded', 'dead letters');
  });

  it("are logged with each one's own reason", async () => {
    const { log } = await bufferSpace().run({
      input: numbered(2),
      buffer: BUFFER,
      output: { reject: 'fault ${! this.n }' },
    });
    expect(log).toMatch(/Refused a message.*fault 1[^]*Refused a message.*fault 2/);
  });
});

describe('a followed file', () => {
  const following = (paths: string[], space = bufferSpace()) =>
    startWatched({ input: { csv_tail: { paths, poll_interval: '50ms' } }, output: TO_FILE }, space);

  it.each([
    ['no file matches', ['logs/*.csv'], 'logs/a.csv'],
    ['folder missing', ['other.csv', 'lgos/*.csv'], 'lgos/a.csv'],
    ['no file matches', ['other.csv', 'logs/a.csv'], 'logs/a.csv'],
  ])('is missed: %s for %j', async (kind, paths, file) => {
    const space = bufferSpace({ 'other.csv': csv(1), 'logs/readme': '' });
    const tiffin = await following(paths, space);
    await becomes(tiffin, 'degraded', kind);
    expect((await firstTrouble(tiffin)).subject).toBe(paths.at(-1));
    space.write(file, csv(1));
    await becomes(tiffin, 'healthy');
  });

  it('that cannot be decoded is named, until it has gone', async () => {
    const space = bufferSpace({ 'a b.csv': Buffer.from('id,v\n1,gr\xfcn\n2,x\n', 'latin1'), 'c.csv': csv(1) });
    const tiffin = await startWatched(
      { input: { csv_tail: { paths: ['*.csv'], rotation_grace: '50ms' } }, output: TO_FILE },
      space,
    );
    await becomes(tiffin, 'degraded', 'unreadable file');
    const { subject, command } = await firstTrouble(tiffin);
    expect([subject, paste(command!)]).toEqual(['a b.csv', expect.stringContaining('windows-1252')]);
    rmSync(space.path('a b.csv'));
    await eventually(async () => expect(await tiffin.health()).not.toContain('unreadable file'));
  });

  it('that is truncated with rows unread says so, until a reload', async () => {
    const space = bufferSpace({ 'in.csv': csv(400_000) });
    space.breakOutput();
    const tiffin = await following(['in.csv'], space);
    await becomes(tiffin, 'failing', 'wrong path');
    truncateSync(space.path('in.csv'));
    space.restoreOutput();
    await becomes(tiffin, 'degraded', 'bytes lost');
    const { subject, advice } = await firstTrouble(tiffin);
    expect([subject, advice], tiffin.log()).toEqual(['in.csv', expect.stringMatching(/truncated with .* MB/)]);
    tiffin.child.kill('SIGHUP');
    await becomes(tiffin, 'healthy');
  });

  it('shows its last row and lag, also after a restart, for at most 200 files', async () => {
    const space = bufferSpace(Object.fromEntries(range(210).map((machine) => [`m${machine}.csv`, csv(1)])));
    const hourAgo = Math.floor(Date.now() / 1000) - 3600;
    for (const machine of range(11)) utimesSync(space.path(`m${machine}.csv`), hourAgo, hourAgo - 11 + machine);
    appendFileSync(space.path('m99.csv'), '2,unfinish');
    for (let run = 0; run < 2; run++) {
      const tiffin = await following(['*.csv'], space);
      await eventually(async () => {
        const [input] = await tiffin.parts();
        expect([input!.feedCount, input!.feeds.length]).toEqual([210, 200]);
        expect(input!.feeds[0]).toEqual({ name: 'm11.csv', lastRowAt: 1000 * hourAgo, lagBytes: 0 });
      });
      expect(await tiffin.metric('input_feed_last_row_timestamp_seconds', 'feed="m11.csv"')).toBe(hourAgo);
      expect(await tiffin.metric('input_feed_lag_bytes', 'feed="m99.csv"')).toBe(10);
      expect((await tiffin.text('/metrics')).match(/^input_feed_lag_bytes/gm)).toHaveLength(200);
      await tiffin.stop();
    }
  });
});

it('one item of sql_poll that keeps failing is named, and the other has its last row', async () => {
  const space = bufferSpace();
  query(space.path('source.db'), 'CREATE TABLE here AS SELECT 1 AS n');
  const items = ['here', 'gone'].map((name) => ({ name, query: `SELECT * FROM ${name}` }));
  const sql_poll = { driver: 'sqlite', dsn: 'source.db', interval: '100ms', items };
  const tiffin = await startWatched({ input: { sql_poll }, output: TO_FILE }, space);
  await becomes(tiffin, 'degraded', 'no such table');
  expect((await firstTrouble(tiffin)).subject).toBe('item gone');
  expect((await tiffin.parts())[0]!.feeds.map(({ name, lastRowAt }) => [name, typeof lastRowAt])).toEqual([
    ['gone', 'undefined'],
    ['here', 'number'],
  ]);
  await eventually(() => query(space.path('source.db'), 'CREATE TABLE gone (n)'));
  await becomes(tiffin, 'healthy');
});

it('in streams, each trouble names its stream, and a reload starts one that has crashed', async () => {
  const [port, url] = [await freePort(), await deadUrl()];
  const space = bufferSpace({
    'root.yaml': stringify({
      http: { address: `127.0.0.1:${port}` },
      output_resources: [{ label: 'cloud', http_client: { url, retries: 0 } }],
    }),
    's/north.yaml': stringify({ input: TICKING, output: { resource: 'cloud' } }),
    's/south.yaml': stringify({ input: TICKING, output: { resource: 'cloud' } }),
    's/done.yaml': stringify({ input: numbered(1), output: { drop: {} } }),
    's/west.yaml': stringify({ input: TICKING, buffer: BUFFER, output: { drop: {} } }),
  });
  mkdirSync(space.path('buffer.db'));
  const tiffin = await watching(space.command(['-c', 'root.yaml', 'streams', 's']), port);
  const lines = async () => (await tiffin.text('/ready')).trim().split('\n').sort();
  const down = ['north', 'south'].map((name) => `${name}/cloud: connection refused (${new URL(url).host})`);
  await eventually(async () => expect(await lines()).toEqual([...down, 'west: crashed (s/west.yaml)']));
  const { streams, troubles } = await tiffin.report();
  expect(streams.map(({ name, health, input }) => [name, health, input.state])).toEqual([
    ['done', 'healthy', 'finished'],
    ['north', 'failing', 'working'],
    ['south', 'failing', 'working'],
    ['west', 'failing', 'stopped'],
  ]);
  expect(streams[1]!.output.children).toMatchObject([{ label: 'cloud', state: 'failing' }]);

  rmSync(space.path('buffer.db'), { recursive: true });
  paste(troubles.find(({ kind }) => kind === 'crashed')!.command!);
  await eventually(async () => expect(await lines()).toEqual(down));
});

it('a rejected reload is shown, and one that goes through leaves no old figures', async () => {
  const port = await freePort();
  const space = bufferSpace();
  const write = (config: object) =>
    space.write('c.yaml', stringify({ http: { address: `127.0.0.1:${port}` }, input: TICKING, ...config }));
  space.breakOutput();
  write({ buffer: BUFFER, output: TO_FILE });
  const tiffin = await watching(space.command(['run', '-w', 'c.yaml']), port);
  await becomes(tiffin, 'failing', 'wrong path');
  write({ output: { flie: {} } });
  await becomes(tiffin, 'failing', 'wrong path', 'reload rejected');
  const { command } = (await tiffin.report()).troubles[1]!;
  expect(() => paste(`${command} >&2`)).toThrow(/flie/);

  write({ output: { drop: {} } });
  await becomes(tiffin, 'healthy');
  expect(await tiffin.metric('output_error')).toBe(0);
  expect(await tiffin.text('/metrics')).not.toContain('buffer_backlog');
});

it('the history of the backlog keeps the peak of a short burst', async () => {
  const tiffin = await startWatched({ input: IDLE, buffer: BUFFER, output: TO_FILE }, bufferSpace());
  tiffin.child.stdin.write('row\n'.repeat(500));
  await eventually(async () => expect(await tiffin.metric('output_sent')).toBe(500));
  await sleep(2100);
  expect(Math.max(...(await tiffin.report()).backlog.map(([, rows]) => rows))).toBe(500);
});

describe('what would do harm later is refused or said now', () => {
  it('a position that its source could not read, or that no source has', async () => {
    const space = bufferSpace();
    query(space.path('source.db'), `CREATE TABLE t AS SELECT '2026-03-05 06:00:00' AS ts, 1 AS id`);
    const database = { driver: 'sqlite', dsn: 'source.db' };
    const item = {
      name: 'all',
      query: 'SELECT * FROM t',
      start_time: '2026-01-01',
      datetime_fields: [{ field: 'ts', reference: true }],
    };
    const inputs = [
      { label: 'table', sql_select: { ...database, table: 't', columns: ['*'], cursor: { columns: ['ts', 'id'] } } },
      { label: 'polled', sql_poll: { ...database, items: [item] } },
    ];
    const config = { input: { broker: { inputs } }, buffer: BUFFER, output: TO_FILE };
    expect(await space.run(config)).toMatchObject({ code: 0 });
    const set = async (...args: string[]) => (await space.tool('positions', 'set', 'buffer.db', ...args)).log;
    expect(await set('poled', 'all', '"2026-03-05"')).toMatch(/no positions of "poled".*polled/);
    expect(await set('polled', 'al', '"2026-03-05"')).toMatch(/no position "al"/);
    expect(await set('polled', 'all', '"yesterday"')).toMatch(/must be a time/);
    expect(await set('table', 'cursor', '["yesterday", 0]')).toMatch(/must be like/);
    expect(await set('table', 'cursor', '["2026-03-05"]')).toMatch(/must be like/);
    expect(await set('table', 'cursor', '["2026-03-05 05:00:00", 0]')).toMatch(/^Set/);
    expect(await set('polled', 'all', '"2026-03-05T05:00:00Z"')).toMatch(/^Set/);
    expect([(await space.run(config)).code, space.lines('out/rows.jsonl').length]).toEqual([0, 4]);

    inputs[0]!.sql_select!.where = 'id > 0';
    const command = /To start afresh, run: (.*?)\. To keep/.exec((await space.run(config)).log)![1]!;
    expect(paste(command)).toContain('Forgot 1 position');
  });

  it('a max_size above the disk', async () => {
    const { log } = await bufferSpace().run({
      input: numbered(1),
      buffer: { sqlite: { path: 'buffer.db', max_size: '900TB' } },
      output: TO_FILE,
    });
    expect(log).toContain('max_size is 900 TB, but its disk has room for');
  });

  it.each([
    [{ metrics: { prometheus: { histogram_buckets: [2, 1] } } }, 'rising order'],
    [{ pipeline: { processors: [{ metric: { type: 'counter', name: 'n', labels: { __name__: 'x' } } }] } }, '__name__'],
  ])('a metric that Prometheus would turn down: %j', async (config, problem) => {
    const { exited } = bufferSpace({ 'c.yaml': stringify(config) }).command(['lint', 'c.yaml']);
    expect(await exited).toMatchObject({ code: 1, log: expect.stringContaining(problem) });
  });
});
