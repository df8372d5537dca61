/**
 * Joins messages into batches by a policy. Its count and size are thresholds, so an incoming batch is never cut.
 * A position must commit with all of its rows: once part of a transaction with progress is flushed, so is the rest.
 */
import { after, type Awaitable } from '../../core/base/awaitable.ts';
import { LONGEST_TIMER_MS } from '../../core/base/clock.ts';
import { describeError } from '../../core/base/errors.ts';
import { MIB } from '../../core/base/units.ts';
import type { StageContext, Counter } from '../../core/component/context.ts';
import type { Processor } from '../../core/component/contracts.ts';
import type { BatchPolicy } from '../../core/component/fields.ts';
import type { Ack, Emit, Progress } from '../../core/component/transaction.ts';
import { weighBatch, type Batch, type Message } from '../../core/message/message.ts';
import { ackEach, AckJoin } from './ack-join.ts';
import { PASS_THROUGH } from './chain.ts';
import { asOneBatch } from './each-alone.ts';
import { processing, type Stage } from './processing.ts';

/** Without `byte_size`, a batch is flushed at this much memory whatever its policy says. */
const MOST_HELD_BYTES = 64 * MIB;

/** How long a partial batch with no period sits unchanged before it asks whether the stream is waiting for it. */
const STALL_CHECK_MS = 500;

type Mechanism = 'count' | 'size' | 'period' | 'check';

interface Part {
  readonly batches: readonly Batch[];
  readonly progress: Progress | undefined;
  readonly ack: Ack;
}

export function hasThreshold(policy: BatchPolicy): boolean {
  return policy.count > 0 || policy.byte_size > 0 || Boolean(policy.period) || policy.check !== undefined;
}

/** Builds the policy's processors, so call it in `create`. What it returns makes the batcher once `emit` is known. */
export function batching(policy: BatchPolicy, context: StageContext): (emit: Emit) => Batcher {
  const processors = context.processors(policy.processors);
  const processor = processors === PASS_THROUGH ? processors : keepingOneBatch(processors);
  const checkpoint = context.checkpoint('batching');
  return (emit) => new Batcher(policy, processing(processor, checkpoint, emit), context);
}

/** Whatever a policy's processors make of a batch is still one batch. */
function keepingOneBatch(processor: Processor): Processor {
  return {
    process: (batch, signal, receipt) => after(processor.process(batch, signal, receipt), asOneBatch),
  };
}

export class Batcher implements Stage {
  private held: Message[] = [];
  private heldBytes = 0;
  private formed: Batch[] = [];
  /** The shares of transactions that are in `formed` or `held`. */
  private parts: Part[] = [];
  private timer: NodeJS.Timeout | undefined;
  private draining = false;
  private unacknowledged = 0;
  private readonly created: Partial<Record<Mechanism, Counter>> = {};
  /** What the next stage answered to a flush that no sender was waiting on. */
  private pressure: Awaitable<void> = undefined;

  constructor(
    private readonly policy: BatchPolicy,
    private readonly next: Stage,
    private readonly context: StageContext,
  ) {}

  readonly send: Emit = ({ batches, progress, ack }) => {
    if (!hasThreshold(this.policy)) return this.next.send({ batches, progress, ack });
    let flushed = 0;
    for (let index = 0; index < batches.length; index++) {
      const mechanism = this.hold(batches[index]!);
      if (mechanism === undefined) continue;
      this.form(mechanism);
      flushed = index + 1;
    }

    if (flushed === 0 || flushed === batches.length || progress !== undefined) {
      this.parts.push({ batches, progress, ack });
      const isAwaited = batches.length === 0 && progress !== undefined && this.context.ackWaits.any;
      if (flushed > 0 || this.held.length === 0 || isAwaited) this.flush();
    } else {
      const join = new AckJoin(ack);
      this.parts.push({ batches: batches.slice(0, flushed), progress, ack: join.part() });
      const rest = { batches: batches.slice(flushed), progress, ack: join.part() };
      join.seal();
      this.emitFormed([rest]);
    }
    if (this.held.length > 0) this.startTimer();

    const { pressure } = this;
    this.pressure = undefined;
    return pressure;
  };

  /** Flushes what is held, and from now on holds messages only while more keep coming. */
  drain(): void {
    this.draining = true;
    if (this.held.length > 0) this.flush();
  }

  idle(): Promise<void> {
    return this.next.idle();
  }

  private hold(batch: Batch): Mechanism | undefined {
    const { count, byte_size, check } = this.policy;
    let checked = false;
    for (const message of batch) {
      this.held.push(message);
      if (byte_size > 0) this.heldBytes += payloadSize(message);
      checked ||= check !== undefined && this.passesCheck();
    }
    if (byte_size === 0) this.heldBytes += weighBatch(batch);
    if (count > 0 && this.held.length >= count) return 'count';
    if (this.heldBytes >= (byte_size || MOST_HELD_BYTES)) return 'size';
    return checked ? 'check' : undefined;
  }

  private passesCheck(): boolean {
    try {
      return this.policy.check!.check(this.held, this.held.length - 1);
    } catch (error) {
      this.context.log.limited.error(`The batch policy's check failed: ${describeError(error)}`);
      return false;
    }
  }

  private form(mechanism?: Mechanism): void {
    if (mechanism) (this.created[mechanism] ??= this.context.metrics.counter('batch_created', { mechanism })).add(1);
    this.formed.push(this.held);
    this.held = [];
    this.heldBytes = 0;
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  flush(mechanism?: Mechanism): void {
    if (this.held.length > 0) this.form(mechanism);
    if (this.parts.length > 0) this.emitFormed([]);
  }

  private emitFormed(stillHeld: Part[]): void {
    const { formed: batches, parts } = this;
    this.formed = [];
    this.parts = stillHeld;
    const progress = joinProgress(parts.flatMap((part) => part.progress ?? []));
    const ack: Ack = (failures) => {
      this.unacknowledged--;
      ackEach(parts, failures);
    };
    this.unacknowledged++;
    this.pressure = this.next.send({ batches, progress, ack });
  }

  private startTimer(): void {
    const { period, jitter } = this.policy;
    if (this.timer !== undefined) return;
    if (!period && !this.draining) return this.watchForStall();
    const delay = this.draining ? 0 : Math.min(period! * (1 + jitter * Math.random()), LONGEST_TIMER_MS);
    this.timer = setTimeout(() => this.flush(this.draining ? undefined : 'period'), delay);
  }

  private watchForStall(): void {
    const { length } = this.held;
    this.timer = setTimeout(() => {
      if (this.held.length === length && this.unacknowledged === 0 && this.context.ackWaits.any) this.flush();
      else this.watchForStall();
    }, STALL_CHECK_MS);
  }
}

/** A message that cannot be encoded is for the output to refuse. */
function payloadSize(message: Message): number {
  try {
    return message.byteLength;
  } catch {
    return message.weight;
  }
}

export function joinProgress(all: readonly Progress[]): Progress | undefined {
  if (all.length <= 1) return all[0];
  return {
    positions: all.flatMap((each) => each.positions),
    badRows: all.flatMap((each) => each.badRows),
  };
}
