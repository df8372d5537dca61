/** Ways to put something in front of a running output. */
import { allOf, type Awaitable } from '../../core/base/awaitable.ts';
import { Budget } from '../../core/base/budget.ts';
import type { OutputContext } from '../../core/component/context.ts';
import type { Checkpoint, Processor, Sink } from '../../core/component/contracts.ts';
import type { ComponentConfig } from '../../core/component/define.ts';
import { isRecord, type BatchPolicy } from '../../core/component/fields.ts';
import type { Ack, Emit, Failures } from '../../core/component/transaction.ts';
import { anyFault, type Batch, type Message } from '../../core/message/message.ts';
import { AckJoin } from './ack-join.ts';
import { batching } from './batcher.ts';
import { processing } from './processing.ts';
import { Replayer } from './replayer.ts';
import { sendCopies } from './trace.ts';

/** A sink that routes with `send`, and starts, drains and closes its children with itself. */
export function sinkOver(children: readonly Sink[], send: Emit): Sink {
  return {
    start: () => allOf(children.map((child) => child.start())),
    send,
    drain: () => children.forEach((child) => child.drain()),
    close: async () => allOf(children.map((child) => child.close())),
  };
}

export function processedSink(sink: Sink, processor: Processor, checkpoint: Checkpoint): Sink {
  const stage = processing(processor, checkpoint, sink.send);
  return { ...sinkOver([sink], stage.send), drain: () => void stage.idle().then(() => sink.drain()) };
}

/** Applies the `batching` among an output's settings, if it has that field. */
export function batchedAsSet(sink: Sink, settings: unknown, context: OutputContext): Sink {
  const policy = isRecord(settings) ? (settings.batching as BatchPolicy | undefined) : undefined;
  return policy ? batchedSink(sink, policy, context) : sink;
}

export function batchedSink(sink: Sink, policy: BatchPolicy, context: OutputContext): Sink {
  const batcher = batching(policy, context)(sink.send);
  return {
    ...sinkOver([sink], batcher.send),
    drain() {
      batcher.drain();
      void batcher.idle().then(() => sink.drain());
    },
  };
}

/** Builds a child that tries until it succeeds, so that its siblings get no repeat. Only a refusal may be caught above. */
export function insistentOutput(config: ComponentConfig<'output'>, context: OutputContext): Sink {
  const { refusals } = context.catches;
  const child = context.output(config, { outages: false, refusals });
  return refusals ? child : sinkOver([child], new Replayer(child.send, context.stopped, context.ackWaits).send);
}

/** Has messages refused under an output's own name, each for its own reason. Its `sink` is one of that output's children. */
export class Refuser {
  readonly sink: Sink;
  private readonly reasons = new WeakMap<Message, Error>();

  constructor(context: OutputContext) {
    this.sink = context.refuser((message) => this.reasons.get(message)!);
  }

  send(batches: readonly Batch[], reasons: Failures, ack: Ack): Awaitable<void> {
    for (const batch of batches) for (const message of batch) this.reasons.set(message, reasons.get(message)!);
    return this.sink.send({ batches, ack });
  }
}

/** Keeps the back-pressure of sends made from an ack, where nobody can wait, for the next sender. */
export class Pressure {
  private readonly waits = new Budget(1);

  add(wait: Awaitable<void>): void {
    if (!(wait instanceof Promise)) return;
    void this.waits.take(1);
    void wait.then(() => this.waits.release(1));
  }

  wait(): Promise<void> | undefined {
    return this.waits.pressure();
  }
}

/**
 * `emit`, for these batches or some of them, with faults of its own. Call it for every output before sending to any:
 * what one reads of a flag must not decide whether another gets the message.
 */
export function withOwnFaults(emit: Emit, batches: readonly Batch[]): Emit {
  if (!anyFault(batches)) return emit;
  const forked = (message: Message): Message =>
    message.fault ? message.withFlag({ ...message.flag!, fault: message.fault.fork() }) : message;
  const copies = new Map(batches.flat().map((message) => [message, forked(message)]));
  return (transaction) => sendCopies(emit, transaction, (message) => copies.get(message)!);
}

/** Sends each child its share of a transaction, and acknowledges that once all have answered. */
export function sendShares(
  children: readonly Pick<Sink, 'send'>[],
  shares: readonly (readonly Batch[])[],
  ack: Ack,
): Awaitable<void> {
  const join = new AckJoin(ack);
  const sends = shares.map((batches, at) => withOwnFaults(children[at]!.send, batches));
  const pressures = shares.map((batches, at) =>
    batches.length === 0 ? undefined : sends[at]!({ batches, ack: join.part() }),
  );
  join.seal();
  return allOf(pressures);
}
