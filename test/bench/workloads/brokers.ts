/** Each connector against a server of its own on this machine, which shares the cores with the program being timed. */
import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect as connectNats } from '@nats-io/transport-node';
import { connect as connectAmqp } from 'amqplib';
import { Redis } from 'ioredis';
import { startMosquitto } from '../../support/servers/mosquitto.ts';
import { startNats } from '../../support/servers/nats.ts';
import { startRabbitmq } from '../../support/servers/rabbitmq.ts';
import { startRedis } from '../../support/servers/redis.ts';
import { readingsCsv, readingsJson, throughProcessors, writeLines } from '../data.ts';
import { linesIn, OUT, type Bench, type Job, type Run, type Workload } from '../workload.ts';

/** A place in a broker, with the configs that write to it and read it. */
interface Route {
  readonly output: object;
  readonly input: object;
  /** Whether a reader is listening. Given only where the broker stores nothing. */
  isHeard?(): Promise<boolean>;
}

/** Starts a server, and gives the function that makes a new, empty route in it. */
type Broker = (bench: Bench) => Promise<(run: Run) => Route | Promise<Route>>;

const newName = () => `b${randomUUID().slice(0, 8)}`;

async function started<Server extends { remove(this: void): Promise<void> }>(bench: Bench, starting: Promise<Server>) {
  const server = await starting;
  bench.defer(server.remove);
  return server;
}

async function until(check: () => boolean | Promise<boolean>) {
  for (const deadline = Date.now() + 120_000; !(await check()); await sleep(10)) {
    if (Date.now() > deadline) throw new Error('not everything arrived');
  }
}

const mqtt: Broker = async (bench) => {
  const server = await started(bench, startMosquitto({ settings: ['persistence false', 'log_type subscribe'] }));
  const urls = [server.url];
  return async (run) => {
    const name = newName();
    const input = { mqtt: { urls, topics: [`${name}/#`], client_id: name, clean_session: false } };
    // The broker queues for a session that it knows.
    const first = run.start({ input, output: { drop: {} } });
    await until(() => server.log().includes(`${name}/#`));
    await first.stop();
    return { input, output: { mqtt: { urls, topic: `${name}/\${! json("sensor") }` } } };
  };
};

/** The only version that Bento speaks. Under MQTT 5, Mosquitto allows just twenty messages in flight. */
const mqtt311: Broker = async (bench) => {
  const newRoute = await mqtt(bench);
  return async (run) => {
    const route = await newRoute(run);
    if (run.program !== 'bento') Object.assign(Object.values(route.output)[0], { protocol_version: '3.1.1' });
    return route;
  };
};

function nats(kind: 'nats' | 'nats_jetstream'): Broker {
  return async (bench) => {
    const { url } = await started(bench, startNats('max_pending: 1GB'));
    const client = await connectNats({ servers: url });
    bench.defer(() => client.close());
    return async () => {
      const subject = newName();
      const both = { [kind]: { urls: [url], subject } };
      if (kind === 'nats_jetstream') {
        await (await jetstreamManager(client)).streams.add({ name: subject, subjects: [subject] });
        return { input: both, output: both };
      }
      // A request shows whether anyone is subscribed, and its empty payload is dropped.
      const input = { ...both, processors: [{ bounds_check: { min_part_size: 1 } }] };
      return {
        input,
        output: both,
        isHeard: () =>
          client.request(subject).then(
            () => true,
            () => false,
          ),
      };
    };
  };
}

function redis(kind: 'redis_streams' | 'redis_list' | 'redis_pubsub'): Broker {
  return async (bench) => {
    const { url } = await started(
      bench,
      startRedis(['--appendonly', 'no', '--client-output-buffer-limit', 'pubsub 0 0 0']),
    );
    const client = new Redis(url);
    bench.defer(() => client.disconnect());
    return () => {
      const key = newName();
      const stream = { stream: key, metadata: { exclude_prefixes: [''] } };
      const [writing, reading] = {
        redis_streams: [stream, { streams: [key], consumer_group: 'g', client_id: 'c' }],
        redis_list: [{ key }, { key }],
        redis_pubsub: [{ channel: key }, { channels: [key] }],
      }[kind];
      const isHeard = async () => (await client.pubsub('CHANNELS', key)).length > 0;
      return {
        output: { [kind]: { url, ...writing } },
        input: { [kind]: { url, ...reading } },
        ...(kind === 'redis_pubsub' && { isHeard }),
      };
    };
  };
}

const amqp: Broker = async (bench) => {
  const urls = [(await started(bench, startRabbitmq())).url];
  const connection = await connectAmqp(urls[0]);
  bench.defer(() => connection.close());
  const channel = await connection.createChannel();
  return async () => {
    const { queue } = await channel.assertQueue(newName());
    return {
      output: { amqp_0_9: { urls, exchange: '', key: queue, persistent: true, metadata: { exclude_prefixes: [''] } } },
      input: { amqp_0_9: { urls, queue, prefetch_count: 1000 } },
    };
  };
};

const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
const fromCsv = (bench: Bench) => ({ csv: { paths: [readingsCsv(bench)] } });
const fromFile = (path: string) => ({ file: { paths: [path], scanner: { lines: { max_buffer_size: 1 << 24 } } } });

const largeJson = (bench: Bench) =>
  writeLines(bench, 'large.jsonl', (row) =>
    JSON.stringify({ id: row, sensor: 's', samples: `${row},`.repeat(30_000).slice(0, 50_000) }),
  );

/** Tiffin reads back what was written, outside the timing where the broker stores it. */
function into(name: string, rows: number, broker: Broker, source: (bench: Bench) => object): Workload {
  async function prepare(bench: Bench): Promise<Job> {
    const [newRoute, input] = [await broker(bench), source(bench)];
    let route: Route;
    let reader: ReturnType<Run['start']> | undefined;
    const read = (run: Run) => (reader ??= run.start({ input: route.input, output: OUT }, 'tiffin'));
    return {
      async before(run) {
        [route, reader] = [await newRoute(run), undefined];
        if (route.isHeard === undefined) return;
        read(run);
        await until(() => route.isHeard!());
      },
      config: () => ({ input, output: route.output }),
      async output(run) {
        const reading = read(run);
        await until(async () => (await sleep(200), linesIn(run).length >= bench.rows)).finally(() => reading.stop());
        return linesIn(run);
      },
    };
  }
  return { name, rows, prepare };
}

/** Where the broker stores nothing, the feeder runs inside the timing, and its start-up and CPU time count for both. */
function from(name: string, rows: number, broker: Broker, source: (bench: Bench) => string): Workload {
  async function prepare(bench: Bench): Promise<Job> {
    const [newRoute, path] = [await broker(bench), source(bench)];
    let route: Route;
    // Bento's redis_pubsub input loses about one message in 5,000 under load. It is timed to 99.5%, and not checked.
    const isLetOff = (run: Run) => run.program === 'bento' && 'redis_pubsub' in route.input;
    const fill = (run: Run) => run.start({ input: fromFile(path), output: route.output }, 'tiffin').exited;
    return {
      async before(run) {
        route = await newRoute(run);
        if (route.isHeard === undefined) await fill(run);
      },
      config: () => ({ input: route.input, output: OUT }),
      async drive(run) {
        if (route.isHeard !== undefined) await until(() => route.isHeard!()).then(() => fill(run));
        await until(() => sizeOf(join(run.folder, 'out')) >= sizeOf(path) * (isLetOff(run) ? 0.995 : 1));
      },
      output: (run) => (isLetOff(run) ? linesIn({ ...run, folder: bench.folder }, basename(path)) : linesIn(run)),
    };
  }
  return { name, rows, prepare };
}

const CONNECTORS: [name: string, broker: Broker, rows: number][] = [
  ['mqtt', mqtt, 100_000],
  ['nats', nats('nats'), 200_000],
  ['nats_jetstream', nats('nats_jetstream'), 100_000],
  ['redis_streams', redis('redis_streams'), 100_000],
  ['redis_list', redis('redis_list'), 100_000],
  ['redis_pubsub', redis('redis_pubsub'), 100_000],
  ['amqp_0_9', amqp, 50_000],
];

function usingRedis(name: string, processor: object, resources: (url: string, key: string) => object): Workload {
  return {
    name,
    rows: 50_000,
    async prepare(bench) {
      const [{ url }, path] = [await started(bench, startRedis(['--appendonly', 'no'])), readingsJson(bench)];
      return { config: () => throughProcessors(path, [processor], resources(url, newName())).config! };
    },
  };
}

export default [
  { ...into('Into MQTT', 100_000, mqtt, fromCsv), target: 2.5, bare: 'mqtt' },
  { ...into('Into MQTT, both on 3.1.1', 100_000, mqtt311, fromCsv), bare: 'mqtt' },
  ...CONNECTORS.flatMap(([name, broker, rows]) => [
    into(`${name} output`, rows, broker, (bench) => fromFile(readingsJson(bench))),
    from(`${name} input`, rows, broker, readingsJson),
    into(`${name} output, 50 kB messages`, 1000, broker, (bench) => fromFile(largeJson(bench))),
    from(`${name} input, 50 kB messages`, 1000, broker, largeJson),
  ]),
  usingRedis('redis cache, under dedupe', { dedupe: { cache: 'seen', key: '${! this.id }' } }, (url, prefix) => ({
    cache_resources: [{ label: 'seen', redis: { url, prefix } }],
  })),
  usingRedis('redis rate limit', { rate_limit: { resource: 'shared' } }, (url, key) => ({
    rate_limit_resources: [{ label: 'shared', redis: { url, key, count: 10_000_000 } }],
  })),
] satisfies Workload[];
