/**
 * Some brokers lend a message for a time, give it to another consumer when that runs out, and accept its ack on any
 * connection. So what an input holds, and the acks that it still owes, outlive its connections.
 */
import { LONGEST_TIMER_MS } from '../../core/base/clock.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { Failures } from '../../core/component/transaction.ts';
import { politely, within } from './dial.ts';
import type { Arrival, Inbox } from './inbox.ts';

/** How one connection talks about leases. Each call resolves once the server has taken it in. */
export interface Lender<A extends Arrival> {
  readonly leaseMs: number;
  /** It is also called with none, for a lease on what is still arriving. */
  renew(held: readonly A[]): Promise<unknown>;
  settle(page: readonly A[], failures: Failures | undefined): Promise<unknown>;
  /** A call failed, so the connection is no good. */
  fail(error: unknown): void;
}

interface Settlement<A> {
  readonly page: readonly A[];
  readonly failures: Failures | undefined;
}

/** A shorter fetch may only have been waiting for messages. */
const SLOW_FETCH_MS = 5_000;
/** Messages may be waiting in a batch for the next fetch, so it cannot wait for them for ever. */
const SETTLING_MS = 10_000;

export class Leases<A extends Arrival> {
  readonly held = new Set<A>();
  private readonly owed = new Set<Settlement<A>>();
  private readonly sending = new Set<Promise<unknown>>();
  private readonly changed = new Notifier();
  private lender: Lender<A> | undefined;
  private timer: NodeJS.Timeout | undefined;

  attach(lender: Lender<A>): void {
    this.lender = lender;
    for (const settlement of this.owed) this.send(settlement, lender);
    this.renew();
    this.timer = setInterval(this.renew, Math.min(lender.leaseMs / 3, LONGEST_TIMER_MS));
  }

  /**
   * Runs a fetch, which adds to `held`. A lease starts when the server sends the message, so it may have lapsed by the end
   * of a slow download. The next fetch would then bring the message again, unless the server has heard of it first.
   */
  async outlast(fetch: () => Promise<void>): Promise<void> {
    const began = performance.now();
    await fetch();
    if (performance.now() - began < Math.max((this.lender?.leaseMs ?? Infinity) / 2, SLOW_FETCH_MS)) return;
    this.renew();
    // JetStream takes back a lapse only for an ack.
    const settled = this.changed.until(() => this.held.size === 0 || this.lender === undefined);
    await within(SETTLING_MS, settled).catch(() => {});
  }

  readonly settle = (page: readonly A[], failures: Failures | undefined): void => {
    for (const arrival of page) this.held.delete(arrival);
    const settlement = { page, failures };
    this.owed.add(settlement);
    if (this.lender !== undefined) this.send(settlement, this.lender);
    this.changed.notify();
  };

  /** Call it before closing the connection. */
  async detach(): Promise<void> {
    clearInterval(this.timer);
    this.lender = undefined;
    this.changed.notify();
    await politely(Promise.all(this.sending));
  }

  /** Call it once nothing more can arrive. What came too late for the pipeline must lapse, so that it is offered again. */
  abandon(inbox: Inbox<A>): void {
    while (inbox.length > 0) for (const late of inbox.takePage()) this.held.delete(late);
  }

  private readonly renew = (): void => {
    const { lender } = this;
    lender?.renew([...this.held]).catch((error: unknown) => lender.fail(error));
  };

  private send(settlement: Settlement<A>, lender: Lender<A>): void {
    const sent: Promise<unknown> = lender
      .settle(settlement.page, settlement.failures)
      .then(
        () => this.owed.delete(settlement),
        (error: unknown) => lender.fail(error),
      )
      .finally(() => this.sending.delete(sent));
    this.sending.add(sent);
  }
}
