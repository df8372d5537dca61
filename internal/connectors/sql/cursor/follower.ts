/**
 * Follows a table by key.
 *
 * Each page is a span of keys whose end is found first, so rows that tie are never parted. Reading goes on from the cursor,
 * and from the lower edge of each gap that a key far ahead has left. `LookBack` watches the spans that were read.
 */
import { sleep } from '../../../core/base/clock.ts';
import { describeError, ExpectedError } from '../../../core/base/errors.ts';
import type { InputContext, SourcePositions } from '../../../core/component/context.ts';
import type { Input } from '../../../core/component/contracts.ts';
import type { Emit } from '../../../core/component/transaction.ts';
import type { Schedule } from '../../../core/time/schedule.ts';
import { firstTurn, nextTurn } from '../../../core/time/turns.ts';
import type { Database } from '../database.ts';
import { ServerTimes } from '../drivers/mysql/server-times.ts';
import { HashBag } from '../polling/hashes.ts';
import { PollMetrics } from '../polling/metrics.ts';
import { fingerprint, PositionWriter, type Fingerprint } from '../polling/positions.ts';
import { TransactionWatch } from '../polling/transactions.ts';
import { idPrefix } from '../row-ids.ts';
import { inputArguments } from '../select.ts';
import type { FollowerSettings } from './fields.ts';
import { Gaps } from './gaps.ts';
import { Ledger, type Span } from './ledger.ts';
import { LookBack } from './look-back.ts';
import { isSameKey, KeyQueries, type Bound, type Key } from './queries.ts';
import { ResetCheck } from './reset-check.ts';
import { Sweeper, type Poll } from './sweeper.ts';
import { horizonBefore, timeOf } from './time-keys.ts';

/** A search for NULLs may have no index to use, so it gets at most a hundredth of the time. */
const REST_PER_SEARCH = 100;

export class Follower implements Input {
  readonly replayNacks: boolean;
  readonly confirmsReads = true;
  private readonly positions: SourcePositions;
  private readonly fingerprint: Fingerprint;
  private readonly queries: KeyQueries;
  private readonly resetCheck: ResetCheck;
  private readonly sweeper: Sweeper;
  private readonly lookBack: LookBack;
  private readonly gaps: Gaps;
  private readonly metrics: PollMetrics;
  /** Kept over reconnections, since the store may not have its latest changes yet. */
  private ledger: Ledger | undefined;
  private caughtUpAt = Date.now();
  private nextPollAt: number | undefined;
  private nextSearchAt = 0;

  constructor(
    private readonly database: Database,
    private readonly settings: FollowerSettings,
    private readonly schedule: Schedule | undefined,
    private readonly context: InputContext,
  ) {
    const { table, cursor, where, prefix, suffix, args_mapping } = settings;
    if (suffix !== '') throw new ExpectedError('a cursor sets the order and the limit itself, so remove suffix');
    if (Array.isArray(cursor.start) && cursor.start.length !== cursor.columns.length) {
      throw new ExpectedError('cursor.start needs one value for each of cursor.columns');
    }
    const reads = `${database.dialect.name} ${database.target.name} ${table}`;
    this.replayNacks = settings.auto_replay_nacks;
    this.positions = context.positions(`sql_select ${reads}`);
    this.fingerprint = fingerprint(`${reads} by ${cursor.columns.join(', ')}`, [
      prefix,
      where,
      args_mapping?.source ?? '',
    ]);
    this.queries = new KeyQueries(settings, cursor.columns, database.dialect);
    const cursorTime = (): number => timeOf(this.ledger?.cursor?.[0], cursor.timezone) ?? this.caughtUpAt;
    this.metrics = new PollMetrics(context.metrics, {}, cursorTime);
    context.health.feeds(() => [this.metrics.feed(table)]);
    this.resetCheck = new ResetCheck(database, this.queries, table, cursor.columns.length);
    this.sweeper = new Sweeper(database, this.queries, settings, this.metrics.rowsRead, context.name);
    this.lookBack = new LookBack(this.sweeper, new TransactionWatch(database, context.log), cursor);
    this.gaps = new Gaps(this.sweeper, cursor.timezone);
  }

  /** Touches the table, so that one that is missing or locked does not count as connected. */
  async connect(signal: AbortSignal): Promise<void> {
    this.queries.args = inputArguments(this.settings.args_mapping);
    const ledger = this.ledger ?? (await this.loadLedger(signal));
    this.sweeper.idPrefix = idPrefix(await this.context.storeId(), this.positions.source);
    await this.database.execute(this.queries.rows([], 0), signal);
    await this.sweeper.learnKey(signal);
    const silently: Poll = { ledger, emit: undefined, signal, early: new HashBag([]) };
    if (ledger.cursor === undefined) await this.start(silently);
    else if (this.ledger === undefined && ledger.predatesGaps) await this.findOldGaps(silently);
    this.ledger = ledger;
  }

  async run(emit: Emit, signal: AbortSignal, confirm: () => void): Promise<void> {
    const ledger = this.ledger!;
    const saveChanges = (): ReturnType<Emit> =>
      ledger.writer.hasChanges ? emit(ledger.writer.transaction()) : undefined;
    await saveChanges();
    this.nextPollAt ??= firstTurn(this.schedule);
    for (;;) {
      await sleep(this.nextPollAt - performance.now(), signal);
      if (signal.aborted) return;
      const startedAt = Date.now();
      const nextPollAt = nextTurn(this.schedule);
      await this.poll({ ledger, emit, signal, early: new HashBag(ledger.future.parts) });
      await saveChanges();
      this.caughtUpAt = startedAt;
      this.metrics.succeeded();
      confirm();
      if (this.schedule === undefined) return;
      this.nextPollAt = nextPollAt;
    }
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private async loadLedger(signal: AbortSignal): Promise<Ledger> {
    const writer = new PositionWriter(this.positions);
    const times = new ServerTimes(this.database, writer, signal);
    const stored = await times.cursor(await this.positions.load(), this.queries.rows([]).sql);
    return new Ledger(writer, stored, this.fingerprint, this.settings.cursor.columns.length);
  }

  /** Marks what lies before the start as sent. */
  private async start(poll: Poll): Promise<void> {
    const { ledger } = poll;
    const { start } = this.settings.cursor;
    const times = new ServerTimes(this.database, ledger.writer, poll.signal);
    ledger.setCursor(Array.isArray(start) ? await times.key(start, this.queries.rows([]).sql) : []);
    if (start === 'start') return;
    await this.sweepKeyless(poll);
    if (start !== 'end') return;
    await this.resetCheck.run(ledger, poll.signal);
    const { end, horizon } = await this.findEnd(poll);
    if (end !== undefined) {
      const head = ledger.advance(undefined, null, end);
      await this.sweeper.sweepSpan(poll, head);
      await this.gaps.survey(poll, head);
    }
    await this.sweepFuture(poll, horizon);
  }

  /** A cursor that was stuck at a stray key has come to rest there, with no other span. */
  private async findOldGaps(poll: Poll): Promise<void> {
    const { head, spans } = poll.ledger;
    if (head?.after === null && spans.length === 1) await this.gaps.survey(poll, head);
  }

  private async poll(poll: Poll): Promise<void> {
    const { ledger, signal } = poll;
    this.queries.args = inputArguments(this.settings.args_mapping);
    await this.resetCheck.run(ledger, signal);
    await this.lookBack.run(poll);
    for (const front of ledger.gapFronts) {
      // Reading one gap may have closed another.
      if (front.before === null) continue;
      const inside: Bound[] = [
        ['>', front.through],
        ['<', front.before],
      ];
      const end = await this.sweeper.lastKey(inside, signal);
      if (end !== undefined) await this.readOn(poll, front, end);
    }
    const { end, horizon } = await this.findEnd(poll);
    if (end !== undefined) await this.readOn(poll, ledger.head, end);
    await this.sweepFuture(poll, horizon);
    await this.sweepKeyless(poll);
  }

  /** Reads page after page, from a front as far as `end`. With no front yet, it reads from the cursor. */
  private async readOn(poll: Poll, front: Span | undefined, end: Key): Promise<void> {
    const { ledger, signal } = poll;
    for (let after = front?.through ?? ledger.cursor!; !isSameKey(after, end); after = front.through) {
      const rest: Bound[] = [
        ['>', after],
        ['<', end],
      ];
      const pageEnd = (await this.sweeper.nthKey(rest, this.settings.cursor.page_size, signal)) ?? end;
      front = await this.gaps.advance(poll, front, after, pageEnd, pageEnd === end);
      await this.sweeper.sweepSpan(poll, front);
      this.lookBack.trim(ledger);
    }
  }

  /** The greatest key that the cursor may move to, and the time beyond which there are rows that it may not. */
  private async findEnd({ ledger, signal }: Poll): Promise<{ end: Key | undefined; horizon: string | undefined }> {
    const unread: Bound = ['>', ledger.cursor!];
    const end = await this.sweeper.lastKey([unread], signal);
    const samples = [ledger.head?.through[0], ledger.first?.key[0]];
    const horizon = end && horizonBefore(end[0]!, samples, this.settings.cursor.timezone);
    if (horizon === undefined) return { end, horizon };
    return { end: await this.sweeper.lastKey([unread, ['<=', [horizon]]], signal), horizon };
  }

  private async sweepFuture(poll: Poll, horizon: string | undefined): Promise<void> {
    const { ledger } = poll;
    if (horizon === undefined) return ledger.forget(ledger.future);
    const rows = this.queries.rows([
      ['>', ledger.cursor!],
      ['>', [horizon]],
    ]);
    await this.sweeper.sweep({ ...poll, early: new HashBag([]) }, ledger.future, rows);
  }

  private async sweepKeyless(poll: Poll): Promise<void> {
    const started = performance.now();
    if (started < this.nextSearchAt && this.schedule !== undefined) return;
    try {
      await this.sweeper.sweep(poll, poll.ledger.keyless, this.queries.rowsWithoutKey());
    } catch (error) {
      // A search that is too slow must not hold up the rows that have keys.
      if (poll.signal.aborted) throw error;
      this.context.log.warn(`Cannot yet read the rows with NULL in a cursor column: ${describeError(error)}`);
    }
    this.nextSearchAt = started + (performance.now() - started) * REST_PER_SEARCH;
  }
}
