/**
 * Follows files through appends, rotations and restarts.
 *
 * - Polling is the source of truth. Events only bring a poll or a turn forward.
 * - Files take turns, a page each, and one thing happens at a time. So a position never runs ahead of the rows that are
 *   emitted with it, and one huge file does not starve the rest.
 * - Under back-pressure the turns stop and the polls go on, so a file that comes and goes meanwhile is still read.
 */
import { existsSync } from 'node:fs';
import { dirname, normalize } from 'node:path';
import { LONGEST_TIMER_MS, untilAborted } from '../../../core/base/clock.ts';
import { Notifier } from '../../../core/base/notifier.ts';
import type { InputContext, Counter } from '../../../core/component/context.ts';
import type { Input } from '../../../core/component/contracts.ts';
import { ignoreAck, type Ack, type Emit } from '../../../core/component/transaction.ts';
import { inBatches } from '../../../core/message/message.ts';
import type { Page } from '../../../formats/scan/cutting.ts';
import { isPattern, splitPattern } from '../paths.ts';
import { FolderWatch } from './folder-watch.ts';
import { contentEnd } from './padding.ts';
import type { FollowSettings, Format } from './settings.ts';
import { Survey } from './survey.ts';
import type { Trail } from './trail.ts';
import { Trails } from './trails.ts';
import { Turns } from './turns.ts';

/** Polls are spaced to take a hundredth of the time, but never further than this or `poll_interval`. */
const LONGEST_STRETCH_MS = 1000;

export class Follower implements Input {
  private readonly trails: Trails;
  private readonly survey: Survey;
  private readonly turns: Turns;
  private readonly badRows: Counter;
  private readonly stirred = new Notifier();
  private readonly watch: FolderWatch;
  /** The names in the watched folders that are followed. */
  private followedPaths = new Set<string>();
  /** Those that were written to, by an event's word. */
  private written = new Set<string>();
  private pollAt = 0;
  private earliestPollAt = 0;
  private pollCost = 0;
  private renamed = false;
  private pressed = false;
  private state: 'new' | 'first start' | 'running' = 'new';

  constructor(
    private readonly settings: FollowSettings,
    private readonly format: Format,
    private readonly context: InputContext,
    readonly replayNacks: boolean,
  ) {
    this.trails = new Trails(context.positions(`${format.name}:${settings.paths.join(',')}`), format, context);
    this.survey = new Survey(this.trails, settings, context.health);
    this.turns = new Turns(this.trails, format, settings, context);
    this.badRows = context.metrics.counter(`${format.name}_bad_rows`);
    this.watch = new FolderWatch({
      written: (path) => {
        if (!this.followedPaths.has(path)) return;
        this.written.add(path);
        this.stirred.notify();
      },
      renamed: () => {
        this.renamed = true;
        this.stirred.notify();
      },
    });
  }

  async connect(): Promise<void> {
    if (this.state !== 'new') return;
    const isFirst = await this.trails.load();
    await this.poll();
    if (isFirst && this.settings.start_position === 'end') await this.skipWhatExists();
    this.state = isFirst ? 'first start' : 'running';
    this.reportMissing();
  }

  async run(emit: Emit, signal: AbortSignal): Promise<void> {
    if (this.state === 'first start') {
      // A row must not leave with an id that a crash could still take back.
      const { promise, resolve: ack } = Promise.withResolvers<unknown>();
      const stored = this.context.ackWaits.during(promise);
      this.send(emit, { messages: [], badRows: [] }, ack);
      await untilAborted(stored, signal);
      this.state = 'running';
    }
    while (!signal.aborted) {
      const now = performance.now();
      if (now >= this.nextPollAt()) await this.poll();
      const { written } = this;
      this.written = new Set();
      for (const trail of this.trails.followed()) {
        if (trail.dueAt <= now || written.has(trail.place.path)) await this.takeTurn(trail, emit, signal);
      }
      this.send(emit, { messages: [], badRows: [] });
      const nextTurnAt = this.trails.followed().reduce((time, trail) => Math.min(time, trail.dueAt), Infinity);
      if (nextTurnAt === Infinity && !this.settings.follow) return;
      if (this.written.size === 0) await this.idle(nextTurnAt, signal);
    }
  }

  async close(): Promise<void> {
    this.watch.cover(new Set());
    await this.trails.closeAll();
  }

  private async takeTurn(trail: Trail, emit: Emit, signal: AbortSignal): Promise<void> {
    while (this.pressed && !signal.aborted) {
      await this.idle(Infinity, signal);
      if (performance.now() >= this.nextPollAt()) await this.poll();
    }
    if (signal.aborted || trail.gone || !this.trails.byId.has(trail.id)) return;
    const page: Page = { messages: [], badRows: [] };
    await this.turns.take(trail, page);
    if (page.messages.length > 0) trail.noteRow();
    if (page.messages.length + page.badRows.length > 0) this.send(emit, page);
  }

  private send(emit: Emit, { messages, badRows }: Page, ack: Ack = ignoreAck): void {
    const positions = this.trails.takeChanges();
    if (positions.length === 0 && messages.length + badRows.length === 0) return;
    this.badRows.add(badRows.length);
    const pressure = emit({
      batches: inBatches(messages, this.settings.batch_count),
      progress: { positions, badRows },
      ack,
    });
    if (!(pressure instanceof Promise)) return;
    this.pressed = true;
    void pressure.then(() => {
      this.pressed = false;
      this.stirred.notify();
    });
  }

  private nextPollAt(): number {
    return this.renamed ? Math.min(this.earliestPollAt, this.pollAt) : this.pollAt;
  }

  /** Waits until `time`, the next poll or an event. */
  private async idle(time: number, signal: AbortSignal): Promise<void> {
    const wait = Math.min(time, this.nextPollAt()) - performance.now();
    if (wait <= 0) return;
    const timer = setTimeout(() => this.stirred.notify(), Math.min(Math.ceil(wait), LONGEST_TIMER_MS));
    await untilAborted(this.stirred.next(), signal);
    clearTimeout(timer);
  }

  private async poll(): Promise<void> {
    const { paths, follow, poll_interval: interval } = this.settings;
    const began = performance.now();
    this.renamed = false;
    await this.survey.run();
    const now = performance.now();
    // One slow poll is more likely a busy moment than many files.
    this.pollCost = Math.min(now - began, this.pollCost * 2 + 0.1);
    this.pollAt = follow ? now + Math.max(interval, Math.min(100 * this.pollCost, LONGEST_STRETCH_MS)) : Infinity;
    this.earliestPollAt = now + Math.max(5, 4 * (now - began));
    if (!follow) return;
    const followed = this.trails.followed();
    this.followedPaths = new Set(followed.map((trail) => trail.place.path));
    const folders = new Set(paths.map((path) => dirname(normalize(`${splitPattern(path).folder}/_`))));
    for (const trail of followed) folders.add(trail.place.folder);
    if (this.watch.cover(folders)) this.renamed = true;
  }

  private async skipWhatExists(): Promise<void> {
    for (const trail of this.trails.followed()) {
      const { size } = trail.position;
      const opened = await this.trails.open(trail).catch(() => false);
      // The size of a gzip file is not that of its content.
      if (opened && (await this.turns.skipArchive(trail))) continue;
      const end = opened ? await contentEnd(trail.content, 0, size).catch(() => size) : size;
      this.trails.update(trail, { skip_until: Math.min(size, end + (end % this.format.unit)) });
    }
  }

  private reportMissing(): void {
    const { paths, follow } = this.settings;
    const missing = follow ? [] : paths.filter((path) => !isPattern(path) && !existsSync(path));
    for (const path of missing)
      this.context.incomplete(`${path} does not exist`, { kind: 'no file matches', subject: path });
  }
}
