/**
 * Follows a table by key.
 *
 * Each page is a span of keys whose end is found first, so rows that tie are never parted. One operation, the sweep, reads
 * a span and sends the rows whose hashes it does not know. That delivers new rows, rows that committed late, and the rest
 * of a page that a crash cut short.
 *
 * A span is swept once more when it is `look_back` old, and then forgotten. Before that it is only counted, each time its
 * age has doubled, so a busy table is read twice in all and not once for every poll.
 */
import { z } from 'zod';
import { sleep } from '../../base/clock.ts';
import { ExpectedError } from '../../base/errors.ts';
import type { Context, SourcePositions } from '../../component/context.ts';
import type { Input } from '../../component/contracts.ts';
import type { Emit } from '../../component/transaction.ts';
import { Message, type Batch, type Metadata } from '../../message/message.ts';
import type { Schedule } from '../../time/schedule.ts';
import { present, RowShape } from '../cells.ts';
import type { Database } from '../database.ts';
import type { Statement } from '../driver.ts';
import type { SelectSettings } from '../fields.ts';
import { firstTurn, lookBack, zone } from '../polling/fields.ts';
import { HashBag, hashCells } from '../polling/hashes.ts';
import { PollMetrics } from '../polling/metrics.ts';
import { fingerprint, PositionWriter, type Fingerprint } from '../polling/positions.ts';
import { inputArguments } from '../select.ts';
import { nameParts } from '../text.ts';
import { boundsOf, Ledger, type Sent, type Span } from './ledger.ts';
import { KeyQueries, type Bound, type Key } from './queries.ts';
import { TableChecks } from './table-checks.ts';
import { horizonBefore, repeatsAfterMs, timeOf } from './time-keys.ts';

export const cursorFields = z.strictObject({
  columns: z.array(z.string()).min(1).describe('Columns that grow as rows are added. They need an index.'),
  start: z
    .union([z.enum(['start', 'end']), z.array(z.union([z.string(), z.number(), z.bigint()]))])
    .default('start')
    .describe('Where the first run begins: `start`, `end`, or after these values of the columns.'),
  page_size: z.int().min(1).default(5000).describe('Rows to a query. Rows that tie with the last come with it.'),
  look_back: lookBack,
  timezone: zone.optional().describe('The zone of a first column that holds times with no zone of their own.'),
});

export interface FollowerSettings extends SelectSettings {
  readonly cursor: z.output<typeof cursorFields>;
  readonly auto_replay_nacks: boolean;
}

/** `look_back` reaches no further than this many rows, at eight bytes each, which keeps a backfill's memory flat. */
const REMEMBERED_ROWS = 1_000_000;
/** Reading a span this small costs no more than counting it. */
const SMALL_SPAN = 256;
/** So many of the newest spans are looked at in every poll, if they are small. */
const RECENT_SPANS = 4;

/** What the steps of one poll share. */
interface Poll {
  readonly ledger: Ledger;
  /** Undefined while rows are only being marked as sent. */
  readonly emit: Emit | undefined;
  readonly signal: AbortSignal;
  /** Rows that were sent while they lay in the future, and that the cursor may now reach. */
  readonly early: HashBag;
}

export class Follower implements Input {
  readonly replayNacks: boolean;
  private readonly positions: SourcePositions;
  private readonly fingerprint: Fingerprint;
  private readonly queries: KeyQueries;
  private readonly checks: TableChecks;
  private readonly metrics: PollMetrics;
  private readonly shape = new RowShape();
  private metadata: Metadata = {};
  /** Kept over reconnections, since the store may not have its latest changes yet. */
  private ledger: Ledger | undefined;
  /** If so, the key alone identifies a row, and one that is updated is not sent again. */
  private isKeyPrimary = false;
  private caughtUpAt = Date.now();
  private nextPollAt: number | undefined;

  constructor(
    private readonly database: Database,
    private readonly settings: FollowerSettings,
    private readonly schedule: Schedule | undefined,
    context: Context,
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
    this.checks = new TableChecks(database, this.queries, table, cursor.columns, context.log);
    const cursorTime = (): number => timeOf(this.ledger?.cursor?.[0], cursor.timezone) ?? this.caughtUpAt;
    this.metrics = new PollMetrics(context.metrics, {}, cursorTime);
  }

  /** Touches the table, so that one that is missing or locked does not count as connected. */
  async connect(signal: AbortSignal): Promise<void> {
    const { database, queries, settings } = this;
    queries.args = inputArguments(settings.args_mapping);
    const ledger = this.ledger ?? (await this.loadLedger());
    await database.execute(queries.rows([], 0), signal);
    const primary =
      nameParts(settings.table) && (await database.cells(database.dialect.primaryKey(settings.table), signal));
    const keys = new Set(settings.cursor.columns.map((column) => nameParts(column)?.at(-1)?.toLowerCase()));
    this.isKeyPrimary =
      primary?.length === keys.size && primary.every((name) => keys.has((name as string).toLowerCase()));
    if (ledger.cursor === undefined) await this.start({ ledger, emit: undefined, signal, early: new HashBag([]) });
    this.ledger = ledger;
  }

  async run(emit: Emit, signal: AbortSignal): Promise<void> {
    const ledger = this.ledger!;
    const saveChanges = (): ReturnType<Emit> =>
      ledger.writer.hasChanges ? emit(ledger.writer.transaction()) : undefined;
    await saveChanges();
    this.nextPollAt ??= firstTurn(this.schedule);
    for (;;) {
      await sleep(this.nextPollAt - Date.now(), signal);
      if (signal.aborted) return;
      const startedAt = Date.now();
      await this.poll({ ledger, emit, signal, early: new HashBag(ledger.future.parts) });
      await saveChanges();
      this.caughtUpAt = startedAt;
      this.metrics.succeeded();
      await this.checks.reportNulls(signal);
      if (this.schedule === undefined) return;
      this.nextPollAt = this.schedule.next(Math.max(startedAt, this.nextPollAt));
    }
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private async loadLedger(): Promise<Ledger> {
    const writer = new PositionWriter(this.positions);
    return new Ledger(writer, await this.positions.load(), this.fingerprint, this.settings.cursor.columns.length);
  }

  private async start(poll: Poll): Promise<void> {
    const { start } = this.settings.cursor;
    poll.ledger.setCursor(Array.isArray(start) ? start : []);
    if (start !== 'end') return;
    await this.checks.checkForReset(poll.ledger, poll.signal);
    const { end, horizon } = await this.findEnd(poll);
    if (end !== undefined) await this.sweepSpan(poll, poll.ledger.advance(end, null));
    await this.sweepFuture(poll, horizon);
  }

  private async poll(poll: Poll): Promise<void> {
    const { ledger, signal } = poll;
    this.queries.args = inputArguments(this.settings.args_mapping);
    await this.checks.checkForReset(ledger, signal);
    await this.lookBack(poll);
    const { end, horizon } = await this.findEnd(poll);
    while (end !== undefined && ledger.cursor !== end) {
      const rest: Bound[] = [
        ['>', ledger.cursor!],
        ['<', end],
      ];
      const through = await this.key(this.queries.nthKey(rest, this.settings.cursor.page_size), signal);
      await this.sweepSpan(poll, ledger.advance(through ?? end));
      await this.dropExcess(poll);
    }
    await this.sweepFuture(poll, horizon);
  }

  /** The greatest key that the cursor may move to, and the time beyond which there are rows that it may not. */
  private async findEnd({ ledger, signal }: Poll): Promise<{ end: Key | undefined; horizon: string | undefined }> {
    const unread: Bound = ['>', ledger.cursor!];
    const end = await this.key(this.queries.lastKey([unread]), signal);
    const samples = [ledger.spans.at(-1)?.through[0], ledger.first?.key[0]];
    const horizon = end && horizonBefore(end[0]!, samples, this.settings.cursor.timezone);
    if (horizon === undefined) return { end, horizon };
    return { end: await this.key(this.queries.lastKey([unread, ['<=', [horizon]]]), signal), horizon };
  }

  private async lookBack(poll: Poll): Promise<void> {
    const { ledger } = poll;
    const { look_back, timezone } = this.settings.cursor;
    const now = Date.now();
    const spans = ledger.spans.slice();
    for (const [index, span] of spans.entries()) {
      const newer = spans.length - 1 - index;
      const age = now - span.at;
      const isDone = age >= look_back && age >= look_back + repeatsAfterMs(span.through[0], span.at, timezone);
      if (isDone && (newer > 0 || span.after !== null)) await this.retire(poll, span, newer === 0);
      else if (newer === 0 || (newer < RECENT_SPANS && span.count <= SMALL_SPAN)) await this.check(poll, span);
      else if (now - span.checkedAt >= span.checkedAt - span.at) await this.check(poll, span);
    }
  }

  /** Rows may tie with the cursor at any later time, so the newest span only shrinks to those that do. */
  private async retire(poll: Poll, span: Span, isNewest: boolean): Promise<void> {
    await this.sweepSpan(poll, span);
    if (!isNewest) return poll.ledger.drop(span);
    poll.ledger.change(span, { after: null });
    await this.sweepSpan(poll, span);
  }

  /** A row that left can hide one that came from a count. The span's last sweep finds that one. */
  private async check(poll: Poll, span: Span): Promise<void> {
    const [count] =
      span.count > SMALL_SPAN ? await this.database.cells(this.queries.count(boundsOf(span)), poll.signal) : [];
    if (count === span.count) span.checkedAt = Date.now();
    else await this.sweepSpan(poll, span);
  }

  private async dropExcess(poll: Poll): Promise<void> {
    const { ledger } = poll;
    const looksBack = this.settings.cursor.look_back > 0;
    while (ledger.spans.length > 1 && (!looksBack || ledger.rowCount > REMEMBERED_ROWS)) {
      if (looksBack) await this.check(poll, ledger.spans[0]!);
      ledger.drop(ledger.spans[0]!);
    }
  }

  private async sweepFuture(poll: Poll, horizon: string | undefined): Promise<void> {
    const { ledger } = poll;
    if (horizon === undefined) return ledger.forget(ledger.future);
    await this.sweep({ ...poll, early: new HashBag([]) }, ledger.future, [
      ['>', ledger.cursor!],
      ['>', [horizon]],
    ]);
  }

  private async sweepSpan(poll: Poll, span: Span): Promise<void> {
    await this.sweep(poll, span, boundsOf(span));
    span.checkedAt = Date.now();
  }

  private async sweep({ ledger, emit, signal, early }: Poll, sent: Sent, bounds: readonly Bound[]): Promise<void> {
    const known = new HashBag(sent.parts);
    const knownParts = sent.parts.length;
    for await (const page of this.database.pages(this.queries.rows(bounds), signal)) {
      const { cells, columns } = page;
      const keyStart = columns.length - this.settings.cursor.columns.length;
      const { build, names } = this.shape.fit(columns.slice(0, keyStart));
      if (this.metadata.sql_columns !== names) this.metadata = { sql_columns: names };
      present(page);
      const hashes: number[] = [];
      const batches: Batch[] = [];
      for (let at = 0; at < cells.length; at += columns.length) {
        const hash = hashCells(cells, this.isKeyPrimary ? at + keyStart : at, at + columns.length);
        const wasEarly = early.take(hash);
        if (known.take(hash)) continue;
        hashes.push(hash);
        if (!wasEarly) batches.push([Message.ofValue(build(cells, at), this.metadata)]);
      }
      ledger.remember(sent, hashes);
      if (emit === undefined || batches.length === 0) continue;
      this.metrics.rowsRead.add(batches.length);
      await emit(ledger.writer.transaction(batches));
    }
    if (known.left === 0) return;
    // Rows that have gone are forgotten, so that the count matches again.
    const remaining = [known.taken(), ...sent.parts.slice(knownParts)];
    ledger.forget(sent);
    for (const hashes of remaining) ledger.remember(sent, hashes);
  }

  private async key(statement: Statement, signal: AbortSignal): Promise<Key | undefined> {
    const cells = await this.database.cells(statement, signal);
    return cells.length === 0 ? undefined : cells;
  }
}
