import { allOf, type Awaitable } from '../base/awaitable.ts';
import { ExpectedError } from '../base/errors.ts';
import type { Delivery, SettledListener } from '../component/contracts.ts';
import { failAll } from '../component/transaction.ts';
import type { Batch } from '../message/message.ts';

/** The `Delivery` of a run of processors whose results may be thrown away, to try again. */
export class Trial implements Delivery {
  private readonly listeners: SettledListener[] = [];

  onSettled(listener: SettledListener): void {
    this.listeners.push(listener);
  }

  /** The results go on, as part of `delivery`. */
  keep(delivery: Delivery | undefined): void {
    for (const listener of this.listeners) {
      if (delivery) delivery.onSettled(listener);
      else void listener();
    }
  }

  /** `batch` is about to be processed again. */
  discard(batch: Batch): Awaitable<void> {
    const failures = failAll([batch], new ExpectedError('processed again'));
    return allOf(this.listeners.map((listener) => listener(failures)));
  }
}
