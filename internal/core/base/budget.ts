import { Notifier } from './notifier.ts';

/** Counts what a queue holds against its limit. It always takes what is offered, and asks for a pause once full. */
export class Budget {
  used = 0;
  private readonly room = new Notifier();
  private readonly emptied = new Notifier();

  constructor(private readonly limit: number) {}

  take(amount: number): Promise<void> | undefined {
    this.used += amount;
    return this.pressure();
  }

  /** While full, a promise that resolves when there is room again. */
  pressure(): Promise<void> | undefined {
    return this.used >= this.limit ? this.room.next() : undefined;
  }

  release(amount: number): void {
    this.used -= amount;
    if (this.used < this.limit) this.room.notify();
    if (this.used === 0) this.emptied.notify();
  }

  empty(): Promise<void> {
    return this.emptied.until(() => this.used === 0);
  }
}
