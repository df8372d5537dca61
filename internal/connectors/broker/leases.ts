/**
 * Some brokers lend a message for a time, give it to another consumer when that runs out, and accept its ack on any
 * connection. So what an input holds, and the acks that it still owes, outlive its connections.
 */
import { LONGEST_TIMER_MS } from '../../core/base/clock.ts';
import type { Failures } from '../../core/component/transaction.ts';
import { politely } from './dial.ts';
import type { Arrival, Inbox } from './inbox.ts';

/** How one connection talks about leases. Each call resolves once the server has taken it in. */
export interface Lender<A extends Arrival> {
  readonly leaseMs: number;
  renew(held: readonly A[]): Promise<unknown>;
  settle(page: readonly A[], failures: Failures | undefined): Promise<unknown>;
  /** A call failed, so the connection is no good. */
  fail(error: unknown): void;
}

interface Settlement<A> {
  readonly page: readonly A[];
  readonly failures: Failures | undefined;
}

export class Leases<A extends Arrival> {
  readonly held = new Set<A>();
  private readonly owed = new Set<Settlement<A>>();
  private readonly sending = new Set<Promise<unknown>>();
  private lender: Lender<A> | undefined;
  private timer: NodeJS.Timeout | undefined;

  attach(lender: Lender<A>): void {
    this.lender = lender;
    const renew = (): void => {
      if (this.held.size > 0) lender.renew([...this.held]).catch((error: unknown) => lender.fail(error));
    };
    for (const settlement of this.owed) this.send(settlement, lender);
    renew();
    this.timer = setInterval(renew, Math.min(lender.leaseMs / 3, LONGEST_TIMER_MS));
  }

  readonly settle = (page: readonly A[], failures: Failures | undefined): void => {
    for (const arrival of page) this.held.delete(arrival);
    const settlement = { page, failures };
    this.owed.add(settlement);
    if (this.lender !== undefined) this.send(settlement, this.lender);
  };

  /** Call it before closing the connection. */
  async detach(): Promise<void> {
    clearInterval(this.timer);
    this.lender = undefined;
    await politely(Promise.all(this.sending));
  }

  /** Call it once nothing more can arrive. What came too late for the pipeline must lapse, so that it is offered again. */
  abandon(inbox: Inbox<A>): void {
    while (inbox.length > 0) for (const late of inbox.takePage()) this.held.delete(late);
  }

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
