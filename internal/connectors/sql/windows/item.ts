/**
 * One query of `sql_poll`.
 *
 * Every window starts some way before the cursor, as `Reach` decides, and a sieve passes over what was sent, so it does
 * not matter which comparisons the query uses. Only the end of a window is walked forward in sub-intervals.
 *
 * A result need not be sorted, so the cursor moves only with its last rows. Earlier pages store a mark instead. After an
 * interruption the same query runs again, and the marked rows are skipped if they are still the same rows.
 */
import { z } from 'zod';
import { sleep } from '../../../core/base/clock.ts';
import { describeError, ExpectedError } from '../../../core/base/errors.ts';
import type { InputContext } from '../../../core/component/context.ts';
import type { Feed } from '../../../core/component/health.ts';
import type { DeadLetter, Emit } from '../../../core/component/transaction.ts';
import { Identity } from '../../../core/message/identity.ts';
import { Message, type Batch, type Metadata } from '../../../core/message/message.ts';
import type { Value } from '../../../core/message/value.ts';
import { parseIso } from '../../../core/time/iso.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { RowShape } from '../cells.ts';
import type { Database } from '../database.ts';
import type { Cell, RowPage, Statement } from '../driver.ts';
import { ServerTimes } from '../drivers/mysql/server-times.ts';
import { converted, LOOK_BACK_MS, scheduleFields } from '../polling/fields.ts';
import { hashCells } from '../polling/hashes.ts';
import { PollMetrics } from '../polling/metrics.ts';
import { fingerprint, type PositionWriter } from '../polling/positions.ts';
import { HOUR_MS, spellingOf } from '../polling/time-text.ts';
import { TransactionWatch } from '../polling/transactions.ts';
import { idPrefix, RowIds } from '../row-ids.ts';
import { ItemLedger, type Window } from './item-ledger.ts';
import { Outbox } from './outbox.ts';
import { PollClock } from './poll-clock.ts';
import { NEAR_MS, Reach } from './reach.ts';
import { columnIndex, presentTimes, withTimes } from './row-times.ts';
import { Sieve } from './sieve.ts';
import { beforeClockChange, timeField, type TimeField } from './time-field.ts';
import { WindowQuery } from './window-query.ts';

export const itemFields = z.strictObject({
  name: z
    .string()
    .regex(/^[^.]/, 'a name must not be empty or start with a dot')
    .describe('Names the item in metadata, metrics and stored positions.'),
  query: z.string().min(1).describe('The SQL, with `@StartTime` and `@EndTime` wherever they are needed.'),
  ...scheduleFields,
  start_time: converted(parseIso)
    .optional()
    .describe('Where the first run begins. By default, at the time of that run.'),
  datetime_fields: z
    .array(timeField)
    .prefault([])
    .describe('The columns that hold times. They come out as ISO text in UTC.'),
});

export interface Pacing {
  readonly look_back?: number | undefined;
  readonly max_read_interval?: number | undefined;
  readonly read_delay: number;
}

/** The windows of one poll: where the first starts, and where the last ends. */
type Walk = Required<Pick<Window, 'from' | 'limits'>> & { readonly now: number };

export class Item {
  readonly name: string;
  private readonly query: WindowQuery;
  private readonly reference: TimeField | undefined;
  /** What the ledger was loaded from, until the first poll has checked its zone. */
  private unchecked: ReadonlyMap<string, Value> | undefined;
  private readonly metrics: PollMetrics;
  private readonly shape = new RowShape();
  private readonly clock = new PollClock();
  private readonly createdAt = Date.now();
  /** An item with no reference has none, and sends its whole result each time. */
  private ledger: ItemLedger | undefined;
  private readonly reach: Reach | undefined;
  private canSkip = true;
  /** The time of a row that came too late for its window, which the cursor does not show until the next poll. */
  private beyondMs = -Infinity;

  constructor(
    private readonly settings: z.output<typeof itemFields>,
    private readonly pacing: Pacing,
    private readonly database: Database,
    private readonly writer: PositionWriter,
    private readonly context: InputContext,
  ) {
    const { name, datetime_fields } = settings;
    const references = datetime_fields.filter(({ isReference }) => isReference);
    this.name = name;
    this.query = new WindowQuery(settings.query, database.dialect);
    this.reference = references[0];
    if (references.length > 1) throw new ExpectedError(`the item ${name} has more than one reference field`);
    if (references.length === 0 && (this.query.has('start') || this.query.has('end'))) {
      throw new ExpectedError(
        `the item ${name} uses @StartTime or @EndTime, so it needs a datetime field with reference: true`,
      );
    }
    const { isRowByRow } = this.query;
    const lookBackMs = pacing.look_back ?? (isRowByRow ? LOOK_BACK_MS : NEAR_MS);
    const transactions = isRowByRow ? new TransactionWatch(database, context.log) : undefined;
    this.reach = this.reference && new Reach(lookBackMs, this.reference.zone, transactions);
    const cursorTime = (): number => this.ledger?.cursor.toMillis() ?? Date.now();
    this.metrics = new PollMetrics(context.metrics, { item: name }, cursorTime);
  }

  get feed(): Feed {
    return this.metrics.feed(this.name);
  }

  load(stored: ReadonlyMap<string, Value>): void {
    const { name, reference, database, settings } = this;
    if (reference === undefined) return;
    this.unchecked = stored;
    const reads = `${database.dialect.name} ${database.target.name} by ${reference.name}`;
    const startTime = settings.start_time ?? Timestamp.fromMillis(this.createdAt);
    const firstSince = (ms: number): number => beforeClockChange(ms, reference.zone);
    this.ledger = new ItemLedger(
      name,
      this.writer,
      stored,
      fingerprint(reads, [settings.query]),
      startTime,
      firstSince,
    );
    if (reference.unsortedFormat === undefined) return;
    this.context.log.warn(
      `The reference format "${reference.unsortedFormat}" of the item ${name} does not sort as time does. If the query ` +
        'compares such text with @StartTime or @EndTime, it will miss rows: convert both sides to times',
    );
  }

  /** Runs the query over no time at all, to see whether it can be run. */
  async probe(signal: AbortSignal): Promise<void> {
    const now = Date.now();
    const pages = this.database.pages(this.query.rows(this.bounds(now, now, false)), signal);
    await pages.next().finally(() => pages.return());
  }

  async poll(emit: Emit, signal: AbortSignal): Promise<void> {
    await this.checkZone(signal);
    const { ledger } = this;
    const now = this.clock.now(ledger?.cursor.toMillis() ?? -Infinity, this.beyondMs);
    if (ledger === undefined) await this.read({ start: isoText(now), end: now, isLatest: true }, emit, signal);
    else if (now >= ledger.since) await this.catchUp(ledger, now, emit, signal);
    this.metrics.succeeded();
  }

  private async checkZone(signal: AbortSignal): Promise<void> {
    if (this.unchecked === undefined) return;
    const { sql } = this.query.rows({ start: null, end: null });
    const times = new ServerTimes(this.database, this.writer, signal);
    const stored = await times.window(this.unchecked, this.name, this.reference!, sql);
    if (stored !== this.unchecked) this.load(stored);
    this.unchecked = undefined;
  }

  private async catchUp(ledger: ItemLedger, now: number, emit: Emit, signal: AbortSignal): Promise<void> {
    const [reach, startedAt] = [this.reach!, performance.now()];
    if (ledger.unfinished !== null) await this.read(ledger.unfinished, emit, signal);
    if (!reach.isDeepDue && !(await this.hasBacklog(ledger, now, signal))) {
      const limits = { usual: ledger.since, crowded: ledger.since };
      return this.walk(ledger, { from: reach.near(ledger), limits, now }, emit, signal);
    }
    try {
      await this.walk(ledger, { from: ledger.since, limits: await reach.limits(ledger, signal), now }, emit, signal);
      reach.rest(ledger, startedAt);
    } catch (error) {
      reach.putOff();
      throw error;
    }
  }

  private async walk(ledger: ItemLedger, { from, limits, now }: Walk, emit: Emit, signal: AbortSignal): Promise<void> {
    const step = (this.query.has('end') && Math.ceil(this.pacing.max_read_interval ?? 0)) || Infinity;
    for (let start = ledger.cursor.toString(); ; start = isoText(ledger.scanned), from = this.reach!.near(ledger)) {
      const end = Math.min(now, ledger.scanned + step);
      const window = { start, from, limits, end, isLatest: end === now };
      if (this.reference!.needsSample && ledger.sample === null) await this.findSample(window, signal);
      const hadRows = await this.read(window, emit, signal);
      if (window.isLatest) return;
      if (!hadRows && now - end > step) ledger.scanned += await this.quietAfter(end, now, step, signal);
      await sleep(this.pacing.read_delay, signal);
    }
  }

  /** A shallow poll forgets nothing, so one that took in days of rows at once would have to remember them all. */
  private async hasBacklog({ cursor }: ItemLedger, now: number, signal: AbortSignal): Promise<boolean> {
    const from = cursor.toMillis() + Math.max(HOUR_MS, this.reach!.lookBackMs);
    const next = from < now ? await this.nextTime(from, now, signal) : undefined;
    return next !== undefined && next > cursor.toMillis() && next < now;
  }

  /** How many milliseconds of whole sub-intervals have no rows. A wrong answer loses nothing: windows start at the cursor. */
  private async quietAfter(from: number, now: number, step: number, signal: AbortSignal): Promise<number> {
    const next = (await this.nextTime(from, now, signal)) ?? from;
    return Math.max(0, Math.ceil((next - from) / step) - 1) * step;
  }

  /** The time of the first row from about `from` on, or else `now`. Undefined if there is no telling. */
  private async nextTime(from: number, now: number, signal: AbortSignal): Promise<number | undefined> {
    if (!this.canSkip) return undefined;
    const reference = this.reference!;
    const { names } = this.shape;
    const column = names.find((name) => name.toLowerCase() === reference.name.toLowerCase()) ?? reference.name;
    try {
      const [least = null] = await this.database.cells(this.query.least(column, this.bounds(from, now, true)), signal);
      return least === null ? now : Math.min(now, reference.read(least).toMillis());
    } catch (error) {
      // If the database is well, then this query cannot be wrapped in another.
      await this.database.ping(signal);
      this.context.log.debug(`The item ${this.name} cannot skip empty sub-intervals: ${describeError(error)}`);
      this.canSkip = false;
      return undefined;
    }
  }

  private async findSample(window: Window, signal: AbortSignal): Promise<void> {
    for await (const page of this.database.pages(this.statement(window), signal)) if (this.takeSample(page)) return;
  }

  private takeSample({ columns, cells }: RowPage): boolean {
    const index = columnIndex(columns, this.reference!);
    for (let at = cells.length - columns.length + index; at >= 0; at -= columns.length) {
      if (spellingOf(cells[at]) === undefined) continue;
      const isText = this.database.dialect.name === 'sqlite' || columns[index]!.present === undefined;
      this.ledger!.sample = { text: cells[at] as string, isText };
      return true;
    }
    return false;
  }

  /** Says whether the window had any new rows. */
  private async read(window: Window, emit: Emit, signal: AbortSignal): Promise<boolean> {
    const { ledger, reference, settings } = this;
    const sieve = ledger && new Sieve(ledger, window, (ms) => this.reach!.sinceFor(ms));
    const outbox = new Outbox(this.writer, emit, this.metrics.rowsRead, (mark) => ledger?.mark(window, mark));
    const ids = new RowIds(idPrefix(await this.context.storeId(), `${this.writer.source} ${this.name}`));
    let metadata: Metadata | undefined;

    for await (const page of this.database.pages(this.statement(window), signal)) {
      const { cells, columns } = page;
      const { build, origin } = this.shape.fit(withTimes(columns, settings.datetime_fields));
      metadata ??= this.metadata(window, page);
      if (reference?.needsSample) this.takeSample(page);
      const { times, ends, problems } = presentTimes(page, settings.datetime_fields);
      const batches: Batch[] = [];
      const badRows: DeadLetter[] = [];
      for (let row = 0, at = 0; at < cells.length; row++, at += columns.length) {
        const hash = hashCells(cells, at, at + columns.length);
        const earlier = ids.count(hash);
        if (sieve?.passes(hash, times[row], ends[row]!) === false) continue;
        const row_id = ids.idOf(cells, at, at + columns.length, hash, earlier);
        const message = Message.ofValue(build(cells, at), { ...metadata, row_id }, Identity.at(origin));
        const reason = problems.get(row);
        if (reason === undefined) batches.push([message]);
        else badRows.push({ batch: [message], reason, stage: 'input', component: this.context.name });
      }
      if (sieve?.resumption === 'differs') break;
      await outbox.add(batches, badRows, sieve?.mark);
    }

    if (sieve !== undefined && !sieve.finish()) return this.read(window, emit, signal);
    this.beyondMs = sieve?.nearestBeyond ?? this.beyondMs;
    await outbox.finish();
    return sieve !== undefined && sieve.mark.rows > 0;
  }

  private statement({ from, end, isLatest }: Window): Statement {
    return this.query.rows(this.bounds(from ?? this.ledger?.since ?? end, end, isLatest));
  }

  private bounds(from: number, to: number, isWidened: boolean): { start: Cell; end: Cell } {
    const sample = this.ledger?.sample ?? null;
    return {
      start: this.reference?.before(from, sample) ?? null,
      end: this.reference?.after(to, sample, isWidened) ?? null,
    };
  }

  private metadata({ start, end }: Window, { columns }: RowPage): Metadata {
    const { names } = this.shape;
    return {
      // Each row's own takes its place, in an object of the same shape.
      row_id: '',
      sql_poll_source: this.context.name,
      sql_poll_item: this.name,
      sql_poll_start: start,
      sql_poll_end: isoText(end),
      sql_columns: names,
      sql_datetime_fields: this.settings.datetime_fields.map((field) => names[columnIndex(columns, field)]!),
    };
  }
}

function isoText(ms: number): string {
  return Timestamp.fromMillis(ms).toString();
}
