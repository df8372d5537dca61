import type { Awaitable } from './awaitable.ts';

/**
 * The waits in one stream that only an ack can end. While there is one, no more messages may come, so a partial batch
 * that waited for them would wait for ever.
 */
export class AckWaits {
  private count = 0;

  get any(): boolean {
    return this.count > 0;
  }

  during<T extends Awaitable<unknown>>(wait: T): T {
    if (wait instanceof Promise) {
      this.count++;
      void wait.then(() => this.count--);
    }
    return wait;
  }
}
