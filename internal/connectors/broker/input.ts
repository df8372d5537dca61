/** What all inputs from brokers do alike: messages that arrive together leave as one transaction. */
import { Pacer, untilAborted } from '../../core/base/clock.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import type { Input } from '../../core/component/contracts.ts';
import type { Failures, Transaction } from '../../core/component/transaction.ts';
import { Unwanted } from '../../runtime/flow/replayer.ts';
import { politely } from './dial.ts';
import { Inbox, type Arrival } from './inbox.ts';
import { checkWhenIdle, type Pulse } from './pulse.ts';

/** One connection's subscription, which fills an inbox. */
export interface Subscription<A extends Arrival> {
  /** Nothing else times a subscription's waits for its server. */
  readonly pulse: Pulse;
  /** Asks the broker for no more, and resolves when the last has arrived. Acknowledging still works afterwards. */
  stop?(): Promise<unknown>;
  /** A page is entering the pipeline. */
  taken?(page: readonly A[]): void;
  /** Tells the broker what became of a page. It may be called after the connection was lost or closed. */
  settle?(page: readonly A[], failures: Failures | undefined): void;
  close(): Promise<void>;
}

export type Subscribe<A extends Arrival> = (inbox: Inbox<A>, signal: AbortSignal) => Promise<Subscription<A>>;

export function brokerInput<A extends Arrival>(replayNacks: boolean, subscribe: Subscribe<A>): Input {
  let current: { inbox: Inbox<A>; subscription: Subscription<A>; endChecks(): void } | undefined;

  return {
    replayNacks,

    async connect(signal) {
      const inbox = new Inbox<A>();
      const subscription = await subscribe(inbox, signal);
      current = { inbox, subscription, endChecks: checkWhenIdle(subscription.pulse, (error) => inbox.fail(error)) };
    },

    async run(emit, signal) {
      const { inbox, subscription } = current!;
      const pacer = new Pacer();
      while (!signal.aborted) {
        // What arrived before a connection was lost goes first, since the broker may never send it again.
        if (inbox.length === 0 && inbox.failure !== undefined) throw inbox.failure;
        const pause = inbox.length === 0 ? inbox.next() : (emit(nextPage(inbox, subscription)) ?? pacer.pause());
        if (pause !== undefined) await untilAborted(pause, signal);
      }
      if (inbox.failure === undefined) await politely(subscription.stop?.());
      while (inbox.length > 0) void emit(nextPage(inbox, subscription));
    },

    async close() {
      const closing = current;
      current = undefined;
      closing?.endChecks();
      await closing?.subscription.close();
      closing?.inbox.fail(new ExpectedError('the connection was closed'));
    },
  };
}

function nextPage<A extends Arrival>(inbox: Inbox<A>, subscription: Subscription<A>): Transaction {
  const page = inbox.takePage();
  subscription.taken?.(page);
  return { batches: page.map(({ message }) => [message]), ack: (failures) => subscription.settle?.(page, failures) };
}

/** For an input that lets failed messages go: whether this one was only cut short, and so must stay with the broker. */
export function wasCutShort(failure: Error | undefined, stopping: AbortSignal): boolean {
  return failure !== undefined && (stopping.aborted || failure instanceof Unwanted);
}

/** For a broker that sends only when asked: fetches whenever the inbox is empty. The result stops it. */
export function keepFetching<A extends Arrival>(inbox: Inbox<A>, fetch: () => Promise<void>): () => Promise<void> {
  const stopping = new AbortController();
  const fetching = (async () => {
    while (!stopping.signal.aborted && inbox.failure === undefined) {
      await fetch();
      await untilAborted(inbox.emptied(), stopping.signal);
    }
  })().catch((error: unknown) => inbox.fail(error));
  return () => (stopping.abort(), fetching);
}
