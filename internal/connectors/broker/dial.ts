import type { Socket } from 'node:net';
import { untilAborted } from '../../core/base/clock.ts';
import { describeError, ExpectedError, FatalError } from '../../core/base/errors.ts';
import { Patience, SILENCE_MS } from '../../runtime/net/patience.ts';
import type { Address } from './fields.ts';

/** How long a goodbye may hold up a shutdown or a reconnection. */
export const GOODBYE_TIMEOUT_MS = 2_000;

/** Connects to the first server that will have us. A connection that arrives after `signal` aborted is closed. */
export async function firstToAnswer<Connection extends { close(): Promise<void> }>(
  addresses: readonly Address[],
  signal: AbortSignal,
  dial: (address: Address) => Promise<Connection>,
): Promise<Connection> {
  const problems: string[] = [];
  const causes: unknown[] = [];
  for (const address of addresses) {
    signal.throwIfAborted();
    const dialling = dial(address);
    try {
      const connection = await untilAborted(dialling, signal);
      if (connection !== undefined) return connection;
      void dialling.then((late) => late.close()).catch(() => {});
    } catch (error) {
      if (error instanceof FatalError) throw error;
      causes.push(error);
      problems.push(`${address.host}:${address.port}: ${describeError(error ?? 'the connection was closed')}`);
    }
  }
  signal.throwIfAborted();
  throw new ExpectedError(problems.join('; '), { cause: causes });
}

/** Runs `setUp` on a new connection, and closes the connection if that fails or is given up. */
export async function closingOnFailure<T extends object>(
  connection: { sockets?(): readonly Socket[]; close(): Promise<void> },
  signal: AbortSignal,
  setUp: () => Promise<T>,
): Promise<T> {
  // The server may send messages ahead of its last answer.
  const wait = { sockets: () => connection.sockets?.() ?? [], limitMs: SILENCE_MS };
  const patience = new Patience();
  try {
    const result = await untilAborted(patience.within(wait, setUp), signal);
    if (result === undefined) throw signal.reason;
    return result;
  } catch (error) {
    patience.cancelAll();
    await connection.close();
    throw error;
  }
}

/** The result of `work`, or an error after `ms`. */
export function within<T>(ms: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new ExpectedError(`the server did not answer within ${ms / 1000}s`)), ms);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Waits a little for something that is only a courtesy to the server, whatever comes of it. */
export async function politely(work: Promise<unknown> | undefined): Promise<void> {
  if (work !== undefined) await within(GOODBYE_TIMEOUT_MS, work).catch(() => {});
}
