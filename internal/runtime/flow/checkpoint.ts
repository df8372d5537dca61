/**
 * What happens to a failure that nothing has handled, when its message leaves a list of processors.
 *
 * - While some later part of the config may still read the flag, the message goes on, and its fault holds what the
 *   message was before the list. The last checkpoint, in front of an output, lets no fault pass.
 * - A fault of the data then makes a dead letter of what it holds.
 * - A message that met an outage is only withheld. The list in which it failed is waiting to process it again.
 */
import { after, type Awaitable } from '../../core/base/awaitable.ts';
import { Refusal } from '../../core/base/errors.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { Checkpoint, Processor } from '../../core/component/contracts.ts';
import type { DeadLetter, Emit, Failures, Progress, Transaction } from '../../core/component/transaction.ts';
import type { Fault, Held } from '../../core/message/fault.ts';
import { anyFault, batchesWhere, type Batch, type Message } from '../../core/message/message.ts';
import { AckJoin } from './ack-join.ts';
import { Sources, traceFailures } from './trace.ts';

/** A batch, and what a list of processors made of it. */
export interface Processed {
  readonly batch: Batch;
  readonly made: readonly Batch[];
}

/** Passes on some of a transaction's results, of which at least one has a fault. */
export class Clearance {
  private cleared: Processed[] = [];
  private readonly letters = new Map<Held, Fault>();
  /** The messages here that the letters stand for. */
  private readonly culprits = new Map<Message, Error>();

  constructor(
    private readonly checkpoint: Checkpoint,
    private readonly emit: Emit,
    private readonly join: AckJoin,
  ) {}

  /** The outages that this list met are waited out here, in order, unless a later part handles them. */
  async addProcessed({ batch, made }: Processed, processor: Processor): Promise<void> {
    const { checkpoint, join } = this;
    let [sources, results] = [batch, made];
    const pass = async (): Promise<Fault | undefined> => {
      const outages = ownOutages(sources, results);
      if (outages.length === 0) this.add({ batch: sources, made: results });
      if (outages.length === 0 || checkpoint.isLast || checkpoint.isBeforeStore) return outages[0];
      const unhandled = await this.offer({ batch: sources, made: results }, outages);
      sources = [...new Set(unhandled.flatMap(({ held }) => held!.batch))];
      return unhandled[0];
    };
    const outage = await pass();
    if (outage === undefined) return;
    await checkpoint.waitOut(outage, async () => {
      // An outage of an earlier list would come back on every attempt.
      for (const { fault } of sources) if (fault?.isOutage) fault.finalize();
      join.undo(sources);
      results = await processor.process(sources, checkpoint.stopped, join);
      return pass();
    });
  }

  add({ batch, made }: Processed): void {
    if (!anyFault(made)) return void this.cleared.push({ batch, made });
    const { checkpoint } = this;
    const holder = new Holder(batch, checkpoint.entrance);
    const passes = ({ fault }: Message): boolean => {
      if (fault === undefined) return true;
      const sources = holder.hold(fault);
      if (checkpoint.isLast || (fault.isOutage && checkpoint.isBeforeStore)) fault.finalize();
      if (!fault.isFinal || fault.isOutage) return !fault.isFinal;
      if (!fault.held!.isSetAside) this.letters.set(fault.held!, fault);
      fault.held!.isSetAside = true;
      const refusal = new Refusal(`a processor failed: ${fault.cause.reason}`);
      for (const source of sources) this.culprits.set(source, refusal);
      return false;
    };
    this.cleared.push({ batch, made: batchesWhere(made, passes) });
  }

  /** Sends on all that was added. The promise, if any, is back-pressure. */
  finish(progress: Progress | undefined): Awaitable<void> {
    const { checkpoint, join, culprits } = this;
    if (checkpoint.stopped.aborted) return;
    join.undo([...culprits.keys()]);
    const letters = [...this.letters].map(([held, fault]) => letterFor(held, fault, checkpoint.entrance));
    if (letters.length === 0) return this.flush(progress);
    if (checkpoint.lettersTravel && !letters.some(isReplay)) {
      const { positions = [], badRows = [] } = progress ?? {};
      return this.flush({ positions, badRows: [...badRows, ...letters] });
    }
    const done = join.part();
    const stored = checkpoint.setAside(letters).then((isStored) => {
      if (!isStored) for (const held of this.letters.keys()) held.isSetAside = false;
      done(isStored ? undefined : culprits);
    });
    // A position must not pass a letter that is not stored yet.
    return progress ? stored.then(() => this.flush(progress)) : after(this.flush(undefined), () => stored);
  }

  /** Gives later parts their chance to handle the outages, and returns those that they did not. */
  private async offer(processed: Processed, outages: readonly Fault[]): Promise<Fault[]> {
    const unhandled = (): Fault[] => outages.filter((fault) => !fault.isHandled);
    this.add(processed);
    const ack = new Notifier();
    const acknowledged = ack.next();
    await this.flush(undefined, () => ack.notify());
    if (unhandled().length > 0) await this.checkpoint.awaitAck(acknowledged);
    return unhandled();
  }

  private flush(progress: Progress | undefined, onAck?: () => void): Awaitable<void> {
    const { cleared, join } = this;
    this.cleared = [];
    const batches = cleared.flatMap(({ made }) => made);
    if (batches.length === 0 && progress === undefined) return onAck?.();
    const done = join.part();
    const ack = (failures?: Failures): void => {
      for (const { batch, made } of cleared) {
        if (failures) join.part()(traceFailures(batch, made, failures));
        if (anyFault(made)) join.undo(sourcesOfFaults(batch, made));
      }
      done();
      onAck?.();
    };
    return this.emit({ batches, progress, ack });
  }
}

/** A checkpoint with no processors in front of it. */
export function withholding(checkpoint: Checkpoint, emit: Emit): Emit {
  return (transaction: Transaction) => {
    const { batches, progress, ack } = transaction;
    if (!anyFault(batches)) return emit(transaction);
    const join = new AckJoin(ack);
    const clearance = new Clearance(checkpoint, emit, join);
    for (const batch of batches) clearance.add({ batch, made: [batch] });
    const pressure = clearance.finish(progress);
    join.seal();
    return pressure;
  };
}

/** Gives each fault that arose in a list of processors the messages that it came of. */
class Holder {
  private readonly sources: Sources;
  private readonly byFirstSource = new Map<Message, Held>();

  constructor(
    private readonly batch: Batch,
    private readonly entrance: string,
  ) {
    this.sources = new Sources(batch);
  }

  /** Returns the messages of the batch that it came of. */
  hold(fault: Fault): Batch {
    for (const part of fault.parts) this.hold(part);
    const found = this.sources.of(fault);
    const carriers = found.length > 0 ? found : this.batch.filter((message) => message.fault === fault);
    const sources = carriers.length > 0 ? carriers : this.batch;
    if (fault.held !== undefined) return sources;
    const first = sources[0]!;
    if (first.fault === fault) fault.held = { batch: sources, entrance: undefined };
    else if (fault.parts.length > 0) fault.held = { batch: sources, entrance: this.entrance };
    else fault.held = this.shared(first, sources);
    return sources;
  }

  private shared(first: Message, sources: Batch): Held {
    const held = this.byFirstSource.get(first) ?? { batch: [], entrance: this.entrance };
    held.batch = [...new Set([...held.batch, ...sources])];
    this.byFirstSource.set(first, held);
    return held;
  }
}

/** The outages among `made` that arose in making it. */
export function ownOutages(batch: Batch, made: readonly Batch[]): Fault[] {
  return ownFaults(batch, made).filter(({ isOutage }) => isOutage);
}

export function ownFaults(batch: Batch, made: readonly Batch[]): Fault[] {
  if (!anyFault(made)) return [];
  const earlier = new Set(
    batch.flatMap((message) => [message, ...(message.archive?.members ?? [])]).map(({ fault }) => fault),
  );
  return [...new Set(made.flat().flatMap(({ fault }) => fault ?? []))].filter((fault) => !earlier.has(fault));
}

function sourcesOfFaults(batch: Batch, made: readonly Batch[]): Batch {
  const sources = new Sources(batch);
  return made.flat().flatMap((result) => (result.fault ? sources.of(result) : []));
}

function letterFor({ batch, entrance }: Held, { cause: { reason, source } }: Fault, here: string): DeadLetter {
  return {
    batch,
    reason: source ? `${source.type} failed: ${reason}` : reason,
    stage: entrance === undefined ? 'input' : 'processor',
    component: source ? source.label || source.path : (entrance ?? here),
    entrance,
  };
}

function isReplay({ batch }: DeadLetter): boolean {
  return batch.some(({ identity }) => identity.origin.failAgain !== undefined);
}
