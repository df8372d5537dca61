/** Turns a store's state into metrics, log lines and a forecast. */
import { Fifo } from '../core/base/fifo.ts';
import { formatBytes } from '../core/base/wording.ts';
import type { Context, Counter } from '../core/component/context.ts';
import type { StoreSettings, StoreState } from './protocol.ts';

/** A store that hovers at its limit pauses and resumes many times a second. */
const REPEAT_MS = 30_000;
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
  private readonly lastSaid = new Map<string, number>();
  private pauseWasLogged = false;
  private droppedUnsaid = 0;

  constructor(
    private readonly settings: StoreSettings,
    private readonly context: Pick<Context, 'log' | 'metrics'>,
  ) {
    const { metrics } = context;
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
    this.droppedUnsaid += state.dropped - (before?.dropped ?? 0);

    const at = performance.now();
    const { samples } = this;
    if (samples.length === 0 || at - samples.peek(samples.length - 1)!.at >= SAMPLE_MS) samples.push({ at, state });
    while (at - samples.peek()!.at > TREND_MS) samples.shift();

    const { log } = this.context;
    if (state.writeError !== undefined && this.isDue('error')) {
      const why = `${state.writeError}, with ${formatBytes(state.freeBytes)} free on its disk`;
      log.error(`Cannot write to ${this.settings.path} (${why}). Nothing is lost, and the write is being retried.`);
    }
    if (state.full !== undefined && this.isDue(state.full)) {
      this.pauseWasLogged = true;
      log.warn(`Input is paused: ${whyFull(state, this.settings)}`);
    } else if (state.full === undefined && this.pauseWasLogged) {
      this.pauseWasLogged = false;
      log.info(`${this.settings.path} has room again, and input goes on.`);
    }
    if (this.droppedUnsaid > 0 && this.isDue('dropped')) this.reportDrops();
  }

  reportDrops(): void {
    if (this.droppedUnsaid === 0) return;
    const what = `${this.droppedUnsaid} of its oldest messages were dropped`;
    this.context.log.warn(`${this.settings.path} is full, so ${what} (when_full: drop_oldest).`);
    this.droppedUnsaid = 0;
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

  private isDue(topic: string): boolean {
    const now = performance.now();
    if (now - (this.lastSaid.get(topic) ?? -Infinity) < REPEAT_MS) return false;
    this.lastSaid.set(topic, now);
    return true;
  }
}

export function oldestAge({ oldestAt }: StoreState): number | undefined {
  return oldestAt === undefined ? undefined : Math.max(0, Date.now() - oldestAt) / 1000;
}

export function whyFull(state: StoreState, { path, maxSize }: StoreSettings): string {
  if (state.full === 'max_size') {
    return `${path} has reached its max_size of ${formatBytes(maxSize)}. Input goes on as the backlog is delivered.`;
  }
  if (state.full === 'dead_letters') {
    return (
      `${path} is full of dead letters (${state.deadLetters}, ${formatBytes(state.deadBytes)}). Free it with ` +
      `\`tiffin buffer dead replay ${path} --all\` or \`tiffin buffer dead delete ${path} --all\`.`
    );
  }
  return (
    `the disk that holds ${path} is too full (${formatBytes(state.freeBytes)} free; min_free_space is ` +
    `${formatBytes(state.floorBytes)}). Delivery continues, and input goes on once there is room.`
  );
}
