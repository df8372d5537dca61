import { after, inTurn, type Awaitable } from '../../core/base/awaitable.ts';
import type { Receipt, Processor } from '../../core/component/contracts.ts';
import type { Batch } from '../../core/message/message.ts';

/** The chain of no processors. */
export const PASS_THROUGH: Processor = { process: (batch) => [batch] };

/** One processor that runs these in turn, each on every batch that the one before it made. */
export function chain(processors: readonly Processor[]): Processor {
  if (processors.length <= 1) return processors[0] ?? PASS_THROUGH;

  function runFrom(
    first: number,
    input: readonly Batch[],
    signal: AbortSignal,
    receipt?: Receipt,
  ): Awaitable<readonly Batch[]> {
    let batches = input;
    for (let index = first; index < processors.length; index++) {
      const result = processAll(processors[index]!, batches, signal, receipt);
      if (result instanceof Promise) return result.then((made) => runFrom(index + 1, made, signal, receipt));
      batches = result;
    }
    return batches;
  }

  return { process: (batch, signal, receipt) => runFrom(0, [batch], signal, receipt) };
}

export function processAll(
  processor: Processor,
  batches: readonly Batch[],
  signal: AbortSignal,
  receipt?: Receipt,
): Awaitable<readonly Batch[]> {
  if (batches.length === 1) return processor.process(batches[0]!, signal, receipt);
  const results: Batch[] = [];
  const keep = (made: readonly Batch[]): void => {
    for (const batch of made) results.push(batch);
  };
  return after(
    inTurn(batches, (batch) => after(processor.process(batch, signal, receipt), keep)),
    () => results,
  );
}
