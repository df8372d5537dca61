import { after, type Awaitable } from '../../core/base/awaitable.ts';
import { mapInParallel } from '../../core/base/parallel.ts';
import type { Receipt, Processor } from '../../core/component/contracts.ts';
import type { Batch, Message } from '../../core/message/message.ts';

/** A processor that gives `processor` each message as a batch of its own, up to `limit` at once, and joins the results. */
export function eachAlone(processor: Processor, limit: number = 1): Processor {
  return {
    process(batch: Batch, signal: AbortSignal, receipt?: Receipt): Awaitable<readonly Batch[]> {
      if (batch.length === 1) return after(processor.process(batch, signal, receipt), asOneBatch);
      const results = mapInParallel(batch, limit, (message) => processor.process([message], signal, receipt));
      return after(results, (made) => asOneBatch(joined(made)));
    },
  };
}

export function asOneBatch(batches: readonly Batch[]): readonly Batch[] {
  return batches.length <= 1 ? batches : [joined(batches)];
}

/** As `lists.flat()`, which is many times slower. */
export function joined<T>(lists: readonly (readonly T[])[]): readonly T[] {
  if (lists.length === 1) return lists[0]!;
  let count = 0;
  for (const list of lists) count += list.length;
  // oxlint-disable-next-line unicorn/no-new-array -- an array that grows leaves twice its size as garbage
  const items = new Array<T>(count);
  count = 0;
  for (const list of lists) for (const item of list) items[count++] = item;
  return items;
}

export function hasFailed(message: Message): boolean {
  return message.error !== undefined;
}

/** For a copy that is thrown away: the failure is not handled by this. */
export function withoutFlag(message: Message): Message {
  return hasFailed(message) ? message.withFlag(undefined) : message;
}
