/** Turns a store's state into metrics and a forecast. */
import { Fifo } from '../core/base/fifo.ts';
import type { Counter, Metrics } from '../core/component/context.ts';
import type { StoreSettings, StoreState } from './protocol.ts';

const TREND_MS = 30_000;
const SAMPLE_MS = 500;

export interface Forecast {
  readonly secondsUntilFull: number | undefined;
  readonly secondsUntilDrained: number | undefined;
}

type Counted = 'commits' | 'failedCommits' | 'dropped' | 'setAside';

export class Monitor {
  private state: StoreState | undefined;
  private readonly samples = new Fifo<{ at: number; state: StoreState }>();
  private readonly counters: [Counted, Counter][];
  private peak = 0;

  constructor(
    private readonly settings: StoreSettings,
    metrics: Metrics,
  ) {
    const gauges: Record<string, (state: StoreState) => number> = {
      buffer_backlog_messages: (state) => state.messages,
      buffer_backlog_bytes: (state) => state.bytes,
      buffer_oldest_age_seconds: (state) => oldestAge(state) ?? 0,
      buffer_dead_letters: (state) => state.deadLetters,
      buffer_dead_letter_bytes: (state) => state.deadBytes,
      buffer_full: (state) => Number(state.full !== undefined),
      buffer_used_ratio: (state) => state.usedBytes / (state.usedBytes + Math.max(this.room(state), 0) || 1),
      buffer_file_bytes: (state) => state.fileBytes,
      buffer_disk_free_bytes: (state) => state.freeBytes,
      buffer_until_full_seconds: () => this.forecast().secondsUntilFull ?? Infinity,
      buffer_until_drained_seconds: () => this.forecast().secondsUntilDrained ?? Infinity,
    };
    for (const [name, read] of Object.entries(gauges)) metrics.observe(name, () => (this.state ? read(this.state) : 0));
    this.counters = [
      ['commits', metrics.counter('buffer_commits')],
      ['failedCommits', metrics.counter('buffer_write_errors')],
      ['setAside', metrics.counter('buffer_messages_set_aside')],
      ['dropped', metrics.counter('buffer_dropped')],
    ];
  }

  /** The bytes that can still be stored, before `max_size` or the floor of free space. */
  private room(state: StoreState): number {
    return Math.min((this.settings.maxSize || Infinity) - state.usedBytes, state.freeBytes - state.floorBytes);
  }

  update(state: StoreState): void {
    const before = this.state;
    this.state = state;
    for (const [name, counter] of this.counters) counter.add(state[name] - (before?.[name] ?? 0));
    this.peak = Math.max(this.peak, state.messages);

    const at = performance.now();
    const { samples } = this;
    if (samples.length === 0 || at - samples.peek(samples.length - 1)!.at >= SAMPLE_MS) samples.push({ at, state });
    while (at - samples.peek()!.at > TREND_MS) samples.shift();
  }

  takePeak(): number {
    const { peak } = this;
    this.peak = this.state?.messages ?? 0;
    return peak;
  }

  /** Carries on the trend of the last half minute. */
  forecast(): Forecast {
    const state = this.state!;
    const { at, state: then } = this.samples.peek()!;
    const seconds = (performance.now() - at) / 1000;
    const growth = (state.bytes + state.deadBytes - then.bytes - then.deadBytes) / seconds;
    const draining = (then.messages - state.messages) / seconds;
    const room = this.room(state);
    const untilFull = growth > 0 ? Math.max(room, 0) / growth : undefined;
    const untilDrained = draining > 0 ? state.messages / draining : undefined;
    return {
      secondsUntilFull: state.full === undefined ? untilFull : 0,
      secondsUntilDrained: state.messages === 0 ? 0 : untilDrained,
    };
  }
}

export function oldestAge({ oldestAt }: StoreState): number | undefined {
  return oldestAt === undefined ? undefined : Math.max(0, Date.now() - oldestAt) / 1000;
}
