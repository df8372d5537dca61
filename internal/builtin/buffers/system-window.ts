import { z } from 'zod';
import { Budget } from '../../core/base/budget.ts';
import { LONGEST_TIMER_MS, Pacer, untilAborted } from '../../core/base/clock.ts';
import { describeError, Refusal } from '../../core/base/errors.ts';
import { Notifier } from '../../core/base/notifier.ts';
import { parseSignedDuration } from '../../core/base/units.ts';
import type { StageContext, Counter } from '../../core/component/context.ts';
import type { Checkpoint, MessageBuffer } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import type { Mapping } from '../../core/component/expressions.ts';
import { duration, mapping, optionalDuration, size } from '../../core/component/fields.ts';
import {
  failAll,
  type DeadLetter,
  type Emit,
  type Failures,
  type Transaction,
} from '../../core/component/transaction.ts';
import type { Batch, Message, Metadata } from '../../core/message/message.ts';
import { Timestamp } from '../../core/time/timestamp.ts';
import { Failure } from '../../languages/bloblang/failure.ts';
import { timeKind } from '../../languages/bloblang/times.ts';
import { toText } from '../../languages/bloblang/values.ts';
import { AckJoin } from '../../runtime/flow/ack-join.ts';
import { Replayer } from '../../runtime/flow/replayer.ts';
import { footprint } from '../shared/footprint.ts';
import { Windows, type WindowShape } from '../shared/windows.ts';

const ARRIVAL_TIME = 'root = now()';
const TOO_LATE = 'its window had closed; see allowed_lateness';
/** What a message's place in a window takes. */
const ENTRY_BYTES = 112;
/** A window leaves as one batch, so what is made of all its messages is in memory beside them. */
const COPIES = 2;

const config = z.strictObject({
  timestamp_mapping: mapping
    .prefault(ARRIVAL_TIME)
    .describe("Gives a message's time: a timestamp, RFC 3339 text, or seconds since 1970."),
  size: duration.describe('The length of a window.'),
  slide: optionalDuration.describe('Start a window this often, so that they overlap. It must be less than `size`.'),
  offset: z
    .string()
    .default('')
    .describe('Shift the windows by this much, such as `-6h`, from the turn of the UTC clock.'),
  allowed_lateness: optionalDuration.describe('Keep a window open for this long after its end.'),
  limit: size
    .prefault(524_288_000)
    .describe('Push back on the input at about this much memory. Half is left for sending a window on.'),
});

export default define({
  kind: 'buffer',
  name: 'system_window',
  summary: 'Gathers messages into windows of time, and sends each as a batch when the clock passes its end.',
  details: `Messages are held in memory, and acknowledged once all their windows are delivered. A window that fails is offered again, and none is dropped while the output is slow. When the input ends or the program stops, the open windows are sent at once. So are windows of arrival time that a clock which was set back has left in the future.

A message whose windows have all closed becomes a dead letter, and is counted in \`buffer_late\`. A replay puts it in a window if \`allowed_lateness\` has been raised far enough meanwhile. One whose time cannot be worked out is flagged and sent on by itself.

Metadata: \`window_end_timestamp\`, in RFC 3339.`,
  holds: 'unacknowledged',
  config,
  create: (settings, context) => new SystemWindow(settings, context),
});

interface Held {
  readonly message: Message;
  /** Its transaction's. */
  readonly join: AckJoin;
  /** Called once it is in no more windows. */
  readonly release: () => void;
}

class SystemWindow implements MessageBuffer {
  private readonly windows: Windows<Held>;
  private readonly lateness: number;
  private readonly memory: Budget;
  private readonly changed = new Notifier();
  private readonly late: Counter;
  private readonly checkpoint: Checkpoint;
  private readonly untimed: Transaction[] = [];
  /** The end of the window that `run` is waiting for. */
  private awaited = Infinity;
  private ended = false;

  constructor(
    private readonly settings: z.output<typeof config>,
    private readonly context: StageContext,
  ) {
    this.windows = new Windows(shapeOf(settings));
    this.lateness = settings.allowed_lateness ?? 0;
    this.memory = new Budget(settings.limit);
    this.late = context.metrics.counter('buffer_late');
    this.checkpoint = context.checkpoint('windows', 'into store');
    this.checkpoint.open(this.send);
  }

  readonly send: Emit = ({ batches, ack }) => {
    const join = new AckJoin((failures) => {
      this.memory.release(weight);
      ack(failures);
    });
    const now = Date.now();
    const late = batches.flatMap((batch) => batch.filter((_, index) => !this.place(batch, index, now, join)));
    // Only now, since a `timestamp_mapping` leaves them parsed.
    const weight = COPIES * footprint(batches, ENTRY_BYTES);
    void this.memory.take(weight);
    if (late.length > 0) void this.setAside(late).then(join.part());
    join.seal();
    return this.memory.pressure();
  };

  end(): void {
    this.ended = true;
    this.changed.notify();
  }

  // Its sources may not be able to send these messages again, so it goes on after a signal.
  async run(emit: Emit): Promise<void> {
    const replayer = new Replayer(emit, this.context.stopped, this.context.ackWaits);
    const pacer = new Pacer();
    for (let isLast = false; !isLast;) {
      await this.somethingDue();
      isLast = this.ended;
      for (const transaction of this.untimed.splice(0)) await replayer.send(transaction);
      const before = isLast || this.clockWentBack ? Infinity : Date.now() - this.lateness;
      for (const { end, items, leaving } of this.windows.takeBefore(before)) {
        const joins = [...new Set(items.map(({ join }) => join))].map((join) => join.part());
        for (const { release } of leaving) release();
        const ack = (): void => joins.forEach((done) => done());
        await (replayer.send({ batches: [stamped(items, end)], ack }) ?? pacer.pause());
      }
    }
  }

  close(): Promise<void> {
    return untilAborted(this.memory.empty(), this.context.stopped);
  }

  /** Messages that seem to have arrived in the future would wait for as long as the clock was set back. */
  private get clockWentBack(): boolean {
    return this.settings.timestamp_mapping.source === ARRIVAL_TIME && this.windows.anyStartsAfter(Date.now());
  }

  /** False if all its windows have closed. */
  private place(batch: Batch, index: number, now: number, join: AckJoin): boolean {
    const { timestamp_mapping } = this.settings;
    const held = { message: batch[index]!, join, release: join.part() };
    try {
      const time = timestamp_mapping.source === ARRIVAL_TIME ? now : timeOf(timestamp_mapping, batch, index);
      const window = this.windows.add(held, time, now - this.lateness);
      if (window === undefined) held.release();
      else if (this.windows.endOf(window) < this.awaited) this.changed.notify();
      return window !== undefined;
    } catch (error) {
      const flagged = this.context.flag(held.message, `timestamp_mapping failed: ${describeError(error)}`);
      if (flagged.fault) flagged.fault.held ??= { batch: [held.message], entrance: this.checkpoint.entrance };
      this.untimed.push({ batches: [[flagged]], ack: held.release });
      this.changed.notify();
      return true;
    }
  }

  private async setAside(late: Batch): Promise<Failures | undefined> {
    const { name: component, log } = this.context;
    const { entrance } = this.checkpoint;
    this.late.add(late.length);
    log.limited.warn(`A message is set aside, since ${TOO_LATE}`);
    const letters = late.map((message): DeadLetter => ({
      batch: [message],
      reason: TOO_LATE,
      stage: 'buffer',
      component,
      entrance,
    }));
    return (await this.checkpoint.setAside(letters)) ? undefined : failAll([late], new Refusal(TOO_LATE));
  }

  private async somethingDue(): Promise<void> {
    while (!this.ended && this.untimed.length === 0) {
      this.awaited = this.windows.nextEnd;
      const left = this.awaited + this.lateness - Date.now();
      if (left < 0 || this.clockWentBack) return;
      const timer = setTimeout(() => this.changed.notify(), Math.min(left + 1, LONGEST_TIMER_MS));
      await this.changed.next();
      clearTimeout(timer);
    }
  }
}

function shapeOf({ size: length, slide, offset: written }: z.output<typeof config>): WindowShape {
  const offset = parseSignedDuration(written || '0');
  if (length < 1 || (slide && slide < 1)) throw new Error('size and slide must be at least 1ms');
  if (slide && slide >= length) throw new Error('slide must be less than size');
  if (offset === undefined) throw new Error(`the offset "${written}" is not a duration; write one such as -6h or 30m`);
  if (offset >= (slide || length)) throw new Error('offset must be less than size and slide');
  return { size: length, slide: slide || length, offset };
}

/** The last instant that RFC 3339 can write. */
const LATEST_SECOND = 253_402_300_799;

function timeOf(timestampMapping: Mapping, batch: Batch, index: number): number {
  const given = timestampMapping.query(batch, index) ?? null;
  // A number may also come as text, as metadata does.
  const time = timeKind.read(typeof given === 'string' && /^-?\d+(\.\d+)?$/.test(given) ? Number(given) : given);
  if (time instanceof Failure) throw new Refusal(time.message);
  if (time.seconds <= LATEST_SECOND) return time.seconds * 1000 + time.nanos / 1e6;
  throw new Refusal(`${toText(given)} is after the year 9999; a number counts seconds, not milliseconds`);
}

function stamped(items: readonly Held[], end: number): Batch {
  const window_end_timestamp = Timestamp.fromMillis(end).toString();
  let [given, made]: (Metadata | undefined)[] = [];
  return items.map(({ message }) => {
    if (message.metadata !== given) [given, made] = [message.metadata, { ...message.metadata, window_end_timestamp }];
    return message.asPiece(end, made!);
  });
}
