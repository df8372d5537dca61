import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { redisClient, uniqueName } from '../../support/broker-clients.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { inputTrials } from '../../support/conformance/inputs.ts';
import { outputTrials } from '../../support/conformance/outputs.ts';
import { generating, notingRefusals, numbered, refusals, showing, shown } from '../../support/messages.ts';
import { relayTo } from '../../support/relay.ts';
import { startReady } from '../../support/running.ts';
import { startRedis, startRedisClusterNode, startSentinel } from '../../support/servers/redis.ts';
import { eventually, freePort, workspace } from '../../support/tiffin.ts';

const server = await startRedis([
  '--appendonly',
  'no',
  '--proto-max-bulk-len',
  '1mb',
  '--client-output-buffer-limit',
  'pubsub 0 0 0',
]);
afterAll(server.remove);
const { url } = server;

async function own<T extends { remove(): Promise<void> }>(starting: Promise<T>) {
  const started = await starting;
  onTestFinished(() => started.remove());
  return started;
}

async function rig() {
  const relay = await relayTo(server.port);
  return { key: uniqueName(), redis: redisClient(url), relay, relayed: `redis://${relay.address}` };
}

const each = (payloads: string[], send: (payload: string) => Promise<unknown>) => Promise.all(payloads.map(send));

inputTrials('redis_streams', { resumes: true, hasConnection: true }, async () => {
  const { key, redis, relay, relayed } = await rig();
  return {
    input: { redis_streams: { url: relayed, streams: [key], consumer_group: 'g', client_id: 'c' } },
    supply: (payloads) => each(payloads, (payload) => redis.xadd(key, '*', 'body', payload)),
    cut: relay.cut,
  };
});

inputTrials('redis_list', { resumes: true, hasConnection: true }, async () => {
  const { key, redis, relay, relayed } = await rig();
  const settings = { url: relayed, key, claim_after: '5m' };
  return {
    input: { redis_list: settings },
    async shortenLeases() {
      settings.claim_after = '500ms';
      const ledger = `${key}:tiffin:loans`;
      for (const loan of await redis.zrange(ledger, 0, -1)) await redis.zadd(ledger, 0, loan);
    },
    supply: (payloads) => each(payloads, (payload) => redis.rpush(key, payload)),
    cut: relay.cut,
  };
});

inputTrials('redis_pubsub', { hasConnection: true }, async () => {
  const { key, redis, relay, relayed } = await rig();
  return {
    input: { redis_pubsub: { url: relayed, channels: [key] } },
    supply: (payloads) => each(payloads, (payload) => redis.publish(key, payload)),
    cut: relay.cut,
  };
});

outputTrials('redis_streams', { hasConnection: true }, async (field) => {
  const { key, redis, relay, relayed } = await rig();
  const arrived = async () => (await redis.xrange(key, '-', '+')).map(([, fields]) => fields[1]);
  return { output: { redis_streams: { url: relayed, stream: field(key) } }, relay, arrived };
});

outputTrials('redis_list', { hasConnection: true }, async (field) => {
  const { key, redis, relay, relayed } = await rig();
  return { output: { redis_list: { url: relayed, key: field(key) } }, relay, arrived: () => redis.lrange(key, 0, -1) };
});

outputTrials('redis_pubsub', { hasConnection: true }, async (field) => {
  const { key, redis, relay, relayed } = await rig();
  const received: string[] = [];
  await redis.on('message', (_channel, payload) => received.push(payload)).subscribe(key);
  return { output: { redis_pubsub: { url: relayed, channel: field(key) } }, relay, arrived: () => received };
});

describe('redis_streams', () => {
  test('carries bytes and metadata, and flags an entry with no body', async () => {
    const [key, redis] = [uniqueName(), redisClient(url)];
    await workspace().run(
      {
        input: {
          stdin: {},
          processors: [{ mapping: 'meta = {"header": ["a", "b"], "n": 5, "on": true, "body": "no", "skip_me": 1}' }],
        },
        output: { redis_streams: { url, stream: key, metadata: { exclude_prefixes: ['skip'] } } },
      },
      { stdin: Buffer.of(0, 255) },
    );
    const id = await redis.xadd(key, '*', 'other', 'field');
    const tiffin = await startReady({ input: { redis_streams: { url, streams: [key] } }, output: showing });

    await eventually(() => expect(tiffin.lines()).toHaveLength(2));
    const [first, second] = shown(tiffin.lines());
    expect([first.base64, first.meta]).toEqual([
      'AP8=',
      { redis_stream: expect.stringMatching(/^\d+-\d+$/), header: '["a","b"]', n: '5', on: '1' },
    ]);
    expect(second).toMatchObject({
      payload: '',
      meta: { redis_stream: id, other: 'field' },
      error: 'the entry has no field "body"',
    });
    await eventually(async () => expect((await redis.xpending(key, ''))[0]).toBe(0));
  });

  test('takes over what a dead member left, and reports what was trimmed', async () => {
    const [key, redis] = [uniqueName(), redisClient(url)];
    const ids = await Promise.all(numbered(40).map((payload) => redis.xadd(key, '*', 'body', payload)));
    await redis.xgroup('CREATE', key, 'g', '0');
    await redis.xreadgroup('GROUP', 'g', 'me', 'COUNT', 2, 'STREAMS', key, '>');
    await redis.xreadgroup('GROUP', 'g', 'dead', 'STREAMS', key, '>');
    await redis.xdel(key, ids[0]!, ids[5]!);
    const tiffin = await startReady({
      input: { redis_streams: { url, streams: [key], consumer_group: 'g', client_id: 'me', claim_after: '1s' } },
      output: { stdout: {} },
    });
    await eventually(() =>
      expect(new Set(tiffin.lines())).toEqual(new Set(numbered(40).filter((_, index) => index !== 0 && index !== 5))),
    );
    expect(tiffin.log().match(/up to 1 may be lost/g)).toHaveLength(2);
    await eventually(async () => expect((await redis.xpending(key, 'g'))[0]).toBe(0));
  });
});

test('a slow message stays with the instance that has it', async () => {
  const [stream, list, redis] = [uniqueName(), uniqueName(), redisClient(url)];
  const claim_after = '3s';
  const start = (client_id: string) =>
    startReady({
      input: {
        broker: {
          inputs: [
            { redis_streams: { url, streams: [stream], consumer_group: 'g', client_id, claim_after } },
            { redis_list: { url, key: list, claim_after } },
          ],
        },
      },
      pipeline: { processors: [{ sleep: { duration: '${! if counter() == 1 { "5s" } else { "0s" } }' } }] },
      output: { stdout: {} },
    });
  const workers = await Promise.all([start('a'), start('b')]);
  await Promise.all([redis.xadd(stream, '*', 'body', 'entry'), redis.rpush(list, 'item')]);
  await eventually(() => expect(new Set(workers.flatMap((worker) => worker.lines())).size).toBe(2));
  const ended = await Promise.all(workers.map((worker) => worker.stop()));
  expect(ended.flatMap(({ lines }) => lines).sort()).toEqual(['entry', 'item']);
});

describe('redis_list', () => {
  test.each([
    ['rpush', 'blpop'],
    ['lpush', 'brpop'],
  ])('%s and %s keep order, and leave no key behind', async (push, pop) => {
    const [key, redis] = [uniqueName(), redisClient(url)];
    await workspace().run({ input: generating(numbered(300)), output: { redis_list: { url, key, command: push } } });
    const tiffin = await startReady({
      input: { redis_list: { url, key, command: pop, max_in_flight: 50 } },
      output: { stdout: {} },
    });
    await eventually(() => expect(tiffin.lines()).toEqual(numbered(300)));
    await eventually(async () => expect(await redis.keys(`*${key}*`)).toEqual([]));
  });

  test('drains a server that is out of memory, takes back a lapsed loan there, and then waits for more', async () => {
    const full = await own(startRedis());
    const redis = redisClient(full.url);
    await redis.rpush('list', ...numbered(100));
    await redis.multi().rpush('loan', 'lapsed').zadd('list:tiffin:loans', 0, 'loan').exec();
    await redis.config('SET', 'maxmemory', '1');
    const tiffin = workspace().start({
      input: { redis_list: { url: full.url, key: 'list', claim_after: '1m' } },
      output: { stdout: {} },
    });
    await eventually(() => expect(tiffin.lines()).toEqual(['lapsed', ...numbered(100)]));
    await eventually(async () => expect(await redis.info('commandstats')).toMatch(/blmove:.*rejected_calls=[2-9]/));
    expect(tiffin.log()).not.toContain('Cannot');
  });

  test('refuses too large a message or a key of another type, and sends the rest', async () => {
    const [key, redis, space] = [uniqueName(), redisClient(url), workspace()];
    await redis.set(`${key}:text`, 'x');
    await space.run({
      input: {
        ...generating(['one', 'big', 'text', 'two']),
        processors: [{ mapping: 'root = if content() == "big" { "x".repeat(1048577) }' }],
      },
      output: notingRefusals({
        redis_list: { url, key: `${key}\${! if content() == "text" { ":text" } else { "" } }` },
      }),
    });
    expect(await redis.lrange(key, 0, -1)).toEqual(['one', 'two']);
    expect(refusals(space)).toEqual([expect.stringContaining('at most 1048576'), expect.stringContaining('WRONGTYPE')]);
  });
});

test('redis_pubsub follows patterns', async () => {
  const [key, redis] = [uniqueName(), redisClient(url)];
  const tiffin = await startReady({
    input: { redis_pubsub: { url, channels: [`${key}.*`], use_patterns: true } },
    output: showing,
  });
  await redis.publish(key, 'no');
  await redis.publish(`${key}.a`, Buffer.of(0, 255));
  await eventually(() => expect(shown(tiffin.lines()).map(({ base64 }) => base64)).toEqual(['AP8=']));
});

describe('the cache', () => {
  test('makes dedupe hold across instances', async () => {
    const [prefix, redis] = [uniqueName(), redisClient(url)];
    const config = {
      input: generating(numbered(200)),
      pipeline: { processors: [{ dedupe: { cache: 'seen', key: '${! content() }' } }] },
      output: { stdout: {} },
      cache_resources: [{ label: 'seen', redis: { url, prefix, default_ttl: '1h' } }],
    };
    const runs = [
      await workspace().run({ ...config, input: generating(numbered(100)) }),
      await workspace().run(config),
    ];
    expect(runs.flatMap(({ lines }) => lines).sort()).toEqual(numbered(200).sort());
    expect(await redis.ttl(`${prefix}m0`)).toBeGreaterThan(3000);
  });

  test('sets, gets and deletes, through a lost connection', async () => {
    const { key, relay, relayed } = await rig();
    const step = (operator: string) => ({ cache: { resource: 'c', operator, key, value: '${! content() }!' } });
    const tiffin = workspace().start({
      input: { stdin: {} },
      pipeline: { processors: [step('set'), step('get'), step('delete'), step('get')] },
      output: showing,
      cache_resources: [
        { label: 'c', redis: { url: relayed, retries: { initial_interval: '10ms', max_elapsed_time: '1m' } } },
      ],
    });
    tiffin.child.stdin.write('one\n');
    await eventually(() => expect(tiffin.lines()).toHaveLength(1));
    relay.lose();
    tiffin.child.stdin.end('two\n');
    await eventually(() => expect(relay.bytesLost()).toBeGreaterThan(0));
    relay.cut();
    expect(shown((await tiffin.exited).lines)).toMatchObject(
      ['one!', 'two!'].map((payload) => ({ payload, error: expect.stringContaining('not exist') })),
    );
  });
});

test('the rate limit holds across instances', async () => {
  const [key, redis] = [uniqueName(), redisClient(url)];
  const config = {
    input: { generate: { count: 2000, interval: '', mapping: 'root = "x"' } },
    pipeline: { threads: 1, processors: [{ rate_limit: { resource: 'shared' } }] },
    output: { stdout: {} },
    rate_limit_resources: [{ label: 'shared', redis: { url, key, count: 1000, interval: '1h' } }],
  };
  const instances = [workspace().start(config), workspace().start(config)];
  await eventually(() => expect(instances.flatMap((each) => each.lines())).toHaveLength(1000));
  await eventually(async () => expect(Number(await redis.get(key))).toBeGreaterThan(1000));
  const ended = await Promise.all(instances.map((each) => each.stop('SIGKILL')));
  expect(ended.flatMap(({ lines }) => lines)).toHaveLength(1000);
  expect(await redis.ttl(key)).toBeGreaterThan(3000);
});

test('the rate limit starts afresh with each interval', async () => {
  const { lines } = await workspace().run({
    input: generating(numbered(10)),
    pipeline: { processors: [{ rate_limit: { resource: 'shared' } }] },
    output: { stdout: {} },
    rate_limit_resources: [{ label: 'shared', redis: { url, key: uniqueName(), count: 3, interval: '50ms' } }],
  });
  expect(lines).toEqual(numbered(10));
});

describe('connecting', () => {
  /** Writes to two lists and a stream, and reads them back with the same settings. */
  async function roundTrip(settings: object) {
    const outputs = [
      { redis_list: { ...settings, key: '${! content() }' } },
      { redis_streams: { ...settings, stream: 's' } },
    ];
    expect(await workspace().run({ input: generating(['a', 'b']), output: { broker: { outputs } } })).toMatchObject({
      code: 0,
    });
    const inputs = [
      { redis_list: { ...settings, key: 'a' } },
      { redis_list: { ...settings, key: 'b' } },
      { redis_streams: { ...settings, streams: ['s'] } },
    ];
    const reader = workspace().start({ input: { broker: { inputs } }, output: { stdout: {} } });
    await eventually(() => expect(reader.lines().sort(), reader.log()).toEqual(['a', 'a', 'b', 'b']));
    expect(await reader.stop()).toMatchObject({ code: 0 });
  }

  test('with TLS, a user and a database', async () => {
    const { ca, server: identity, client, remove } = makeCertificates();
    onTestFinished(remove);
    const port = await freePort();
    await own(
      startRedis([
        '--tls-port',
        String(port),
        '--tls-cert-file',
        identity.certFile,
        '--tls-key-file',
        identity.keyFile,
        '--tls-ca-cert-file',
        ca.certFile,
        '--requirepass',
        'other',
        '--user',
        'plant',
        'on',
        '>p@ss',
        '~*',
        '+@all',
        '-config',
      ]),
    );
    const tls = { enabled: true, root_cas: ca.cert, client_certs: [{ cert: client.cert, key: client.key }] };
    const address = `127.0.0.1:${port}`;
    await roundTrip({ url: `rediss://plant:p%40ss@${address}/3`, tls });

    for (const [settings, complaint] of [
      [{ url: `rediss://plant:wrong-secret@${address}`, tls }, 'WRONGPASS'],
      [{ url: `rediss://plant:p%40ss@${address}/99`, tls }, 'out of range'],
      [{ url: `rediss://plant:p%40ss@${address}` }, 'certificate'],
    ] as const) {
      const tiffin = workspace().start({ input: generating(['x']), output: { redis_list: { ...settings, key: 'k' } } });
      await eventually(() => expect(tiffin.log()).toContain(complaint));
      expect((await tiffin.stop('SIGKILL')).log).not.toMatch(/wrong-secret|p%40ss/);
    }
  });

  test('through a sentinel', async () => {
    const master = await own(startRedis());
    const sentinel = await own(startSentinel('main', master.port));
    await roundTrip({ url: sentinel.url, kind: 'failover', master: 'main' });
  });

  test('to a cluster', async () => {
    const nodes = [await own(startRedisClusterNode()), await own(startRedisClusterNode())];
    const clients = nodes.map((node) => redisClient(node.url));
    await clients[0].call('CLUSTER', 'ADDSLOTSRANGE', 0, 8191);
    await clients[1].call('CLUSTER', 'ADDSLOTSRANGE', 8192, 16_383);
    await clients[0].call('CLUSTER', 'MEET', '127.0.0.1', nodes[1].port, nodes[1].busPort);
    for (const client of clients)
      await eventually(async () => expect(await client.cluster('INFO')).toContain('cluster_state:ok'));
    const settings = { url: nodes[0].url, kind: 'cluster' };
    const listener = await startReady({
      input: { redis_pubsub: { ...settings, channels: ['c'] } },
      output: { stdout: {} },
    });
    await roundTrip(settings);

    // An idle subscriber checks its own connection, by subscribing again.
    const stats = () => Promise.all(clients.map((client) => client.info('commandstats')));
    await eventually(async () => expect((await stats()).join()).toMatch(/cmdstat_subscribe:calls=[2-9]/));
    await clients[0].publish('c', 'heard');
    await eventually(() => expect(listener.lines()).toEqual(['heard']));
    expect(await listener.metric('input_connection_lost')).toBe(0);
  });
});

test.each(['old', 'new'])('redis_streams reads a server that is out of memory, as the %s group', async (group) => {
  const full = await own(startRedis());
  const redis = redisClient(full.url);
  for (const body of numbered(100)) await redis.xadd('stream', '*', 'body', body);
  await redis.xgroup('CREATE', 'stream', 'old', 0);
  await redis.config('SET', 'maxmemory', '1');
  const tiffin = workspace().start({
    input: { redis_streams: { url: full.url, streams: ['stream'], consumer_group: group } },
    output: { stdout: {} },
  });
  await eventually(() => expect(tiffin.lines(), tiffin.log()).toEqual(numbered(100)));
  await eventually(async () => expect((await redis.xpending('stream', group))[0]).toBe(0));
  expect(tiffin.log()).not.toContain('Cannot');
});

test.each(['blpop', 'brpop'])('redis_list under %s borrows few items at once when they turn large', async (command) => {
  const [key, redis] = [uniqueName(), redisClient(url)];
  const ids = numbered(13);
  const payloads = ids.map((id, place) => id.padEnd(place === 0 ? 0 : 600_000, '.'));
  await redis.rpush(key, ...(command === 'blpop' ? payloads : payloads.toReversed()));
  const [monitor, loanSizes] = [await redis.monitor(), [] as number[]];
  onTestFinished(() => monitor.disconnect());
  monitor.on('monitor', (_, [name, list, ...items]) => {
    if (name === 'RPUSH' && list.startsWith(`${key}:tiffin:loans`)) loanSizes.push(items.length);
  });
  const tiffin = workspace().start({
    input: { redis_list: { url, key, command } },
    output: { stdout: {}, processors: [{ mapping: 'root = content().string().trim(".")' }] },
  });
  await eventually(() => expect(tiffin.lines()).toEqual(ids));
  expect(Math.max(...loanSizes)).toBe(2);
});
