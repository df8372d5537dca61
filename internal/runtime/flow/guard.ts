/**
 * Stands around each processor, so that a failure which nothing will handle does no harm on its way to the checkpoint.
 * Such a message goes round later processors: none filters it by wrong data, merges it, or posts it to a server.
 */
import { after, type Awaitable } from '../../core/base/awaitable.ts';
import type { Checkpoint, Processor, Receipt } from '../../core/component/contracts.ts';
import type { Fault } from '../../core/message/fault.ts';
import { anyFault, hasFault, type Batch, type Message } from '../../core/message/message.ts';
import { ownOutages } from './checkpoint.ts';
import { Sources } from './trace.ts';

export interface Surroundings extends Pick<Checkpoint, 'waitOut'> {
  /** Whether this processor may read the flag of a message that it is given. */
  readonly reads: boolean;
  /** Whether any later part of the config may. */
  readonly isReadLater: boolean;
}

type Results = Awaitable<readonly Batch[]>;

export function guarded(processor: Processor, around: Surroundings): Processor {
  function run(batch: Batch, signal: AbortSignal, receipt?: Receipt): Results {
    const made = processor.process(batch, signal, receipt);
    if (made instanceof Promise) return made.then((results) => checked(batch, results, signal, receipt));
    return checked(batch, made, signal, receipt);
  }

  /** Waiting here keeps the batch whole and in order, and repeats nothing that earlier processors did. */
  function checked(batch: Batch, made: readonly Batch[], signal: AbortSignal, receipt?: Receipt): Results {
    if (!anyFault(made) || around.isReadLater) return made;
    let results = made;
    const outages = (): Fault[] => ownOutages(batch, results).filter(({ parts }) => parts.length === 0);
    const finalized = (): readonly Batch[] => {
      for (const { fault } of results.flat()) fault?.finalize();
      return results;
    };
    const [outage] = outages();
    if (outage === undefined) return finalized();
    const waited = around.waitOut(outage, async () => {
      const failed = sourcesOf(new Set(outages()), batch, results);
      receipt?.undo(failed);
      const again = await processor.process(failed, signal, receipt);
      results = failed.length === batch.length ? again : replaced(results, failed, again);
      return outages()[0];
    });
    return waited.then(finalized);
  }

  function runBesideFaults(batch: Batch, signal: AbortSignal, receipt?: Receipt): Results {
    if (!around.reads && !around.isReadLater) for (const { fault } of batch) fault?.finalize();
    const given = batch.filter((message) => !message.fault?.isFinal);
    const passedOver = batch.filter((message) => message.fault?.isFinal);
    return after(given.length === 0 ? [] : run(given, signal, receipt), (made) => {
      const dropped = droppedUnread(given, made);
      for (const { fault } of dropped) fault!.finalize();
      return passedOver.length + dropped.length === 0 ? made : [...made, [...passedOver, ...dropped]];
    });
  }

  return {
    process: (batch, signal, receipt) => (batch.some(hasFault) ? runBesideFaults : run)(batch, signal, receipt),
  };
}

function droppedUnread(given: Batch, made: readonly Batch[]): Message[] {
  // A set visits what is added to it while it is being walked.
  const carried = new Set(made.flat().map(({ fault }) => fault));
  for (const fault of carried) for (const part of fault?.parts ?? []) carried.add(part);
  return given.filter(({ fault }) => fault !== undefined && !carried.has(fault));
}

function sourcesOf(faults: ReadonlySet<Fault | undefined>, batch: Batch, results: readonly Batch[]): Batch {
  const sources = new Sources(batch);
  const failed = new Set(results.flat().flatMap((result) => (faults.has(result.fault) ? sources.of(result) : [])));
  return failed.size === 0 ? batch : batch.filter((message) => failed.has(message));
}

/** `results`, with what first came of the `failed` messages replaced by what has come of them now. */
function replaced(results: readonly Batch[], failed: Batch, again: readonly Batch[]): Batch[] {
  const sources = new Sources(failed);
  const fresh = failed.map((): Message[] => []);
  for (const result of again.flat()) fresh[sources.placeOf(result) ?? 0]!.push(result);
  const replace = (result: Message): Batch => {
    const place = sources.placeOf(result);
    return place === undefined ? [result] : fresh[place]!.splice(0);
  };
  return results.map((batch) => batch.flatMap(replace)).filter((batch) => batch.length > 0);
}
