import { isIP, type Socket } from 'node:net';
import type * as IoRedis from 'ioredis';
import { z } from 'zod';
import { ExpectedError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { tlsField, tlsOptions } from '../../runtime/net/tls.ts';
import { KEEP_ALIVE_MS } from '../../runtime/net/dial.ts';
import { Patience, SILENCE_MS } from '../../runtime/net/patience.ts';
import { closingOnFailure } from '../broker/dial.ts';
import { addressesIn, type Address } from '../broker/fields.ts';

const ioredis = lazyPackage<typeof IoRedis>('ioredis');

export const redisFields = {
  url: z
    .string()
    .transform((text, context) => addressesIn([text], { redis: 6379, rediss: 6379, tcp: 6379 }, context))
    .refine(
      (addresses) => addresses.every((address) => /^\d*$/.test(databaseOf(address))),
      'the database must be a number',
    )
    .describe(
      'Such as `redis://user:password@host:6379/0`, or `rediss://` for TLS. List several nodes or sentinels with commas.',
    ),
  kind: z
    .enum(['simple', 'cluster', 'failover'])
    .default('simple')
    .describe('One server, a Redis Cluster, or sentinels.'),
  master: z.string().default('').describe('The name that the sentinels know the master by.'),
  tls: tlsField,
};

export type RedisSettings = z.output<z.ZodObject<typeof redisFields>>;

export type RedisClient = IoRedis.Redis | IoRedis.Cluster;

export interface RedisLink {
  readonly client: RedisClient;
  close(this: void): Promise<void>;
}

/** In a cluster, one for each node that has been reached. */
export function socketsOf(client: RedisClient): Socket[] {
  return ('stream' in client ? [client] : client.nodes()).flatMap(({ stream }) => stream ?? []);
}

/** Whether the server itself said no, so that the command had no effect. */
export function isReplyError(error: unknown): boolean {
  return error instanceof ioredis().ReplyError;
}

/** `lost` is called if the connection ends by any other means than `close`. */
export function connectRedis(
  settings: RedisSettings,
  signal: AbortSignal,
  lost: (error: Error) => void,
): Promise<RedisLink> {
  const client = newClient(settings);
  let state: 'opening' | 'open' | 'closed' = 'opening';
  let problem: Error | undefined;
  for (const event of ['error', 'node error']) client.on(event, (error: Error) => (problem = error));
  client.on('end', () => state === 'open' && lost(problem ?? new ExpectedError('the server closed the connection')));
  const link = {
    client,
    async close(): Promise<void> {
      state = 'closed';
      if (client.status !== 'end') client.disconnect();
    },
  };
  return closingOnFailure(link, signal, async () => {
    // The cause of a failure comes only as an event. So does a failed SELECT, after which it would use database 0.
    await client.connect().catch((error: unknown) => Promise.reject(problem ?? error));
    if (problem !== undefined && settings.kind === 'simple') throw problem;
    await client.ping();
    [state, problem] = ['open', undefined];
    return link;
  });
}

/** Runs `use` on a connection that is made when needed, for callers that the engine does not connect. */
export function onDemand(settings: RedisSettings, signal: AbortSignal): OnDemand {
  const patience = new Patience();
  let current: Promise<RedisLink> | undefined;
  let turn: Turn | undefined;

  async function discard(link: Promise<RedisLink> | undefined): Promise<void> {
    if (current === link) current = undefined;
    await (await link?.catch(() => undefined))?.close();
  }

  /** Has all that is written in this turn leave together, under one watch. */
  function beginTurn(client: RedisClient): Turn {
    const socket = 'stream' in client ? client.stream : undefined;
    const answers: Promise<unknown>[] = [];
    const waiting: ((error: unknown) => void)[] = [];
    const watch = patience.watch({ sockets: () => socketsOf(client), limitMs: SILENCE_MS }, (error) =>
      waiting.forEach((reject) => reject(error)),
    );
    socket?.cork();
    process.nextTick(() => {
      turn = undefined;
      socket?.uncork();
      void Promise.allSettled(answers).then(() => watch.answered());
    });
    return {
      client,
      join: (answer) => {
        answers.push(answer);
        return new Promise((resolve, reject) => (waiting.push(reject), answer.then(resolve, reject)));
      },
    };
  }

  return {
    async use(work) {
      const link: Promise<RedisLink> = (current ??= connectRedis(settings, signal, () => void discard(link)));
      try {
        const { client } = await link;
        if (turn?.client !== client) turn = beginTurn(client);
        return await turn.join(work(client));
      } catch (error) {
        // After a failover the old master stays up, and says READONLY.
        if (!isReplyError(error) || String(error).includes('READONLY') || !(await link.catch(() => false)))
          await discard(link);
        throw error;
      }
    },
    close: () => discard(current),
  };
}

/** The commands of one turn of the event loop. */
interface Turn {
  readonly client: RedisClient;
  /** The same answer, or a `Silence`. */
  join<T>(answer: Promise<T>): Promise<T>;
}

export interface OnDemand {
  use<T>(work: (client: RedisClient) => Promise<T>): Promise<T>;
  close(this: void): Promise<void>;
}

function databaseOf({ url }: Address): string {
  return url.searchParams.get('db') ?? url.pathname.slice(1);
}

function newClient({ url: addresses, kind, master, tls: tlsSettings }: RedisSettings): RedisClient {
  const { Cluster, Redis } = ioredis();
  const first = addresses[0]!;
  const login = addresses.findLast(({ password }) => password !== '') ?? first;
  const custom = tlsOptions(tlsSettings);
  const serverName = kind !== 'failover' && isIP(first.host) === 0 && { servername: first.host };
  const tls = custom !== undefined || first.scheme === 'rediss' ? { ...custom, ...serverName } : undefined;
  const nodes = addresses.map(({ host, port }) => ({ host, port }));
  const common = {
    username: login.user,
    password: login.password,
    tls,
    protocol: 2,
    disableClientInfo: true,
    disconnectTimeout: 100,
    keepAlive: KEEP_ALIVE_MS,
  } as const;
  if (kind === 'cluster')
    return new Cluster(nodes, { lazyConnect: true, clusterRetryStrategy: () => null, redisOptions: common });

  // Left to itself, it would reconnect, queue commands meanwhile and send unanswered ones again. That is the engine's job.
  const single = {
    ...common,
    db: Number(databaseOf(first)),
    lazyConnect: true,
    retryStrategy: null,
    enableOfflineQueue: false,
  };
  if (kind === 'simple') return new Redis({ ...single, ...nodes[0] });
  return new Redis({
    ...single,
    sentinels: nodes,
    name: master,
    sentinelRetryStrategy: () => null,
    sentinelTLS: tls,
    enableTLSForSentinelMode: tls !== undefined,
    failoverDetector: true,
  });
}
