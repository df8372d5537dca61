/** What the inputs that borrow messages from Redis share: two connections, leases, and the hunt for lapsed ones. */
import type { z } from 'zod';
import { duration } from '../../core/component/fields.ts';
import type { Failures } from '../../core/component/transaction.ts';
import { SILENCE_MS } from '../../runtime/net/patience.ts';
import { closingOnFailure } from '../broker/dial.ts';
import type { Arrival } from '../broker/inbox.ts';
import { keepFetching, type Subscribe } from '../broker/input.ts';
import { Leases } from '../broker/leases.ts';
import { connectRedis, isReplyError, socketsOf, type RedisClient, type RedisSettings } from './connection.ts';

export const claimAfter: z.ZodType<number, string | undefined> = duration
  .refine((ms) => ms >= 100, 'must be 100ms or more')
  .prefault('30s')
  .describe('Take over what another consumer held once it has shown no sign of life for this long.');

/** One connection's way of borrowing. */
export interface Borrower<A extends Arrival> {
  /** Takes what is there now. */
  take(): Promise<A[]>;
  /** Waits up to `ms` for messages, on a connection of its own. It may leave them for `take`. */
  wait(waiter: RedisClient, ms: number): Promise<A[]>;
  /** Makes what dead consumers held available to `take`. */
  reclaim(): Promise<void> | void;
  renew(held: readonly A[]): Promise<unknown>;
  settle(page: readonly A[], failures: Failures | undefined): Promise<unknown>;
}

export interface ReaderSettings extends RedisSettings {
  readonly claim_after: number;
  readonly timeout: number;
}

export function redisReader<A extends Arrival>(
  settings: ReaderSettings,
  borrow: (client: RedisClient, held: ReadonlySet<A>) => Promise<Borrower<A>>,
): Subscribe<A> {
  const leases = new Leases<A>();
  const reclaimEveryMs = settings.claim_after / 2;
  // A ping is answered only after the wait.
  const waitMs = Math.ceil(Math.min(settings.timeout || Infinity, reclaimEveryMs, SILENCE_MS / 2));

  return async (inbox, signal) => {
    const fail = (error: unknown): void => inbox.fail(error);
    const main = await connectRedis(settings, signal, fail);
    const borrower = await closingOnFailure(main, signal, () => borrow(main.client, leases.held));
    const waiter = await closingOnFailure(main, signal, () => connectRedis(settings, signal, fail));
    leases.attach({ ...borrower, leaseMs: settings.claim_after, fail });
    let reclaimedAt = -Infinity;
    let isStopping = false;

    async function fetch(): Promise<A[]> {
      if (performance.now() - reclaimedAt >= reclaimEveryMs) {
        reclaimedAt = performance.now();
        await borrower.reclaim();
      }
      const taken = await borrower.take();
      if (taken.length > 0 || isStopping) return taken;
      return borrower.wait(waiter.client, waitMs).catch((error: unknown) => (isStopping ? [] : Promise.reject(error)));
    }

    const stopFetching = keepFetching(inbox, () =>
      leases.outlast(async () => {
        for (const arrival of await fetch()) {
          leases.held.add(arrival);
          inbox.add(arrival);
        }
      }),
    );

    async function stop(): Promise<void> {
      isStopping = true;
      await Promise.all([stopFetching(), waiter.close()]);
    }

    const clients = (): RedisClient[] => (isStopping ? [main.client] : [main.client, waiter.client]);
    return {
      pulse: { sockets: () => clients().flatMap(socketsOf), ping: () => Promise.all(clients().flatMap(pingNodes)) },
      stop,
      settle: leases.settle,
      async close() {
        const stopped = stop();
        await leases.detach();
        await main.close();
        await stopped;
        leases.abandon(inbox);
      },
    };
  };
}

/** A cluster's own ping goes to any one node. */
function pingNodes(client: RedisClient): Promise<unknown>[] {
  return ('stream' in client ? [client] : client.nodes()).flatMap((node) =>
    node.status === 'ready' ? node.ping() : [],
  );
}

/** Whether Redis turned a command down because it is at `maxmemory`. */
export function isOutOfMemory(error: unknown): boolean {
  return isReplyError(error) && /\bOOM\b/.test(String(error));
}
