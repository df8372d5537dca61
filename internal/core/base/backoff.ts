import { sleep } from './clock.ts';

/** Waits that double from `firstMs` up to `longestMs`, spread a little so that many clients do not retry in step. */
export class Backoff {
  private failures = 0;

  constructor(
    private readonly firstMs: number = 100,
    private readonly longestMs: number = 5_000,
  ) {}

  nextDelay(): number {
    const delay = Math.min(this.firstMs * 2 ** Math.min(this.failures++, 40), this.longestMs);
    return delay * (0.75 + Math.random() / 4);
  }

  wait(signal?: AbortSignal): Promise<void> {
    return sleep(this.nextDelay(), signal);
  }

  reset(): void {
    this.failures = 0;
  }
}
