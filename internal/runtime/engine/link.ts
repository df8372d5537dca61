import type { Awaitable } from '../../core/base/awaitable.ts';
import { Backoff } from '../../core/base/backoff.ts';
import { untilAborted } from '../../core/base/clock.ts';
import { describeError, FatalError } from '../../core/base/errors.ts';
import type { Context, Counter } from '../../core/component/context.ts';
import type { Trouble } from '../../core/component/health.ts';
import { kindOf } from '../health/error-kinds.ts';

const CONNECTING: Trouble = { health: 'failing', kind: 'connecting' };

interface Connectable {
  connect?(signal: AbortSignal): Promise<void>;
  close?(): Awaitable<void>;
}

/** The connection of one input or output: its state, its health and its metrics. */
export class Link {
  state: 'new' | 'connecting' | 'up' | 'closed' = 'new';
  /** Why it is not working now, if it is not. */
  error: string | undefined;
  private opened = false;
  private readonly counters: Record<'up' | 'failed' | 'lost', Counter>;

  constructor(
    readonly kind: 'input' | 'output',
    private readonly component: Connectable,
    readonly context: Context,
  ) {
    const counter = (event: string): Counter => context.metrics.counter(`${kind}_connection_${event}`);
    this.counters = { up: counter('up'), failed: counter('failed'), lost: counter('lost') };
    context.metrics.observe(`${kind}_connected`, () => Number(this.healthy));
  }

  get healthy(): boolean {
    return this.state === 'up' && this.error === undefined;
  }

  /** Tries until it is connected, and says whether it is: it gives up when `signal` aborts. */
  async connect(signal: AbortSignal, onFailure?: (error: unknown) => void): Promise<boolean> {
    const backoff = new Backoff();
    this.state = 'connecting';
    if (this.error === undefined && this.component.connect) this.context.health.raise(this, CONNECTING);
    while (!signal.aborted) {
      try {
        this.opened = true;
        if (this.component.connect) await untilAborted(this.component.connect(signal), signal);
        if (signal.aborted) break;
        this.state = 'up';
        if (this.error === undefined) this.context.health.clear(this);
        this.counters.up.add(1);
        return true;
      } catch (error) {
        if (signal.aborted) break;
        this.counters.failed.add(1);
        this.failed('Cannot connect', error);
        onFailure?.(error);
        await this.disconnect();
        await backoff.wait(signal);
      }
    }
    return false;
  }

  failed(what: string, error: unknown): void {
    const text = describeError(error);
    if (error instanceof FatalError) this.context.fail(error);
    else if (text !== this.error)
      this.context.health.raise(this, { health: 'failing', ...kindOf(error), detail: `${what}: ${text}` });
    this.error = text;
  }

  /** Only a real success may call it. */
  working(): void {
    if (this.error !== undefined) this.context.health.clear(this, 'Working again');
    this.error = undefined;
  }

  async lost(): Promise<void> {
    this.state = 'connecting';
    this.counters.lost.add(1);
    await this.disconnect();
  }

  async close(): Promise<void> {
    this.state = 'closed';
    this.context.health.clear(this);
    await this.disconnect('error');
  }

  private async disconnect(level: 'debug' | 'error' = 'debug'): Promise<void> {
    if (!this.opened) return;
    this.opened = false;
    try {
      await this.component.close?.();
    } catch (error) {
      this.context.log[level](`Could not close cleanly: ${describeError(error)}`);
    }
  }
}
