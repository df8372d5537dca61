import { after, inTurn, type Awaitable } from '../../core/base/awaitable.ts';
import { MIB } from '../../core/base/units.ts';
import type { Receipt, Processor } from '../../core/component/contracts.ts';
import { weighBatches, type Batch } from '../../core/message/message.ts';

/** Processors' results go on once they come to this much memory, whatever else would have gone with them. */
export const MOST_GATHERED_BYTES = 32 * MIB;

/** Takes the first results of a batch, so that they need not be held until the last are made. */
export type Spill = (made: readonly Batch[]) => Promise<void>;

export interface Chain extends Processor {
  process(batch: Batch, signal: AbortSignal, receipt?: Receipt, spill?: Spill): Awaitable<readonly Batch[]>;
}

/** The chain of no processors. */
export const PASS_THROUGH: Processor = { process: (batch) => [batch] };

/** One processor that runs these in turn, each on every batch that the one before it made. */
export function chain(processors: readonly Processor[]): Chain {
  if (processors.length <= 1) return processors[0] ?? PASS_THROUGH;

  function runFrom(
    first: number,
    input: readonly Batch[],
    signal: AbortSignal,
    receipt?: Receipt,
    spill?: Spill,
  ): Awaitable<readonly Batch[]> {
    let batches = input;
    for (let index = first; index < processors.length && batches.length > 0; index++) {
      if (batches.length > 1) return runInShares(index, batches, signal, receipt, spill);
      const result = processors[index]!.process(batches[0]!, signal, receipt);
      if (result instanceof Promise) return result.then((made) => runFrom(index + 1, made, signal, receipt, spill));
      batches = result;
    }
    return batches;
  }

  /** Whenever one processor has made too much to hold, that share goes through the rest before it makes more. */
  function runInShares(
    index: number,
    batches: readonly Batch[],
    signal: AbortSignal,
    receipt?: Receipt,
    spill?: Spill,
  ): Awaitable<readonly Batch[]> {
    const share: Batch[] = [];
    const finished: Batch[] = [];
    let weight = 0;
    function finishShare(): Awaitable<void> {
      weight = 0;
      return after(runFrom(index + 1, share.splice(0), signal, receipt, spill), (made) => append(finished, made));
    }
    function gather(made: readonly Batch[]): Awaitable<void> {
      append(share, made);
      weight += weighBatches(made);
      if (weight >= MOST_GATHERED_BYTES) return after(finishShare(), () => spill?.(finished.splice(0)));
    }
    const gathered = inTurn(batches, (batch) => after(processors[index]!.process(batch, signal, receipt), gather));
    return after(after(gathered, finishShare), () => finished);
  }

  return { process: (batch, signal, receipt, spill) => runFrom(0, [batch], signal, receipt, spill) };
}

export function processAll(
  processor: Processor,
  batches: readonly Batch[],
  signal: AbortSignal,
  receipt?: Receipt,
): Awaitable<readonly Batch[]> {
  if (batches.length === 1) return processor.process(batches[0]!, signal, receipt);
  const results: Batch[] = [];
  const keep = (made: readonly Batch[]): void => append(results, made);
  return after(
    inTurn(batches, (batch) => after(processor.process(batch, signal, receipt), keep)),
    () => results,
  );
}

function append(list: Batch[], more: readonly Batch[]): void {
  for (const batch of more) list.push(batch);
}
