import { failAll, firstError, type Failures } from '../component/transaction.ts';
import { Message, type Batch } from '../message/message.ts';

/**
 * Turns failures among the `results` of processing one batch into failures among its own messages, by following each
 * result's origins. When in doubt it blames more, since a repeat is better than a loss: a message that left no result
 * may have been merged into one that failed.
 */
export function traceFailures(batch: Batch, results: readonly Batch[], failures: Failures): Failures | undefined {
  const made = results.flat();
  if (!made.some((result) => failures.has(result))) return undefined;

  const sources = new Set(batch);
  const untraced = new Set(batch);
  const blamed = new Map<Message, Error>();
  for (const result of made) {
    const source = sourceOf(result, sources);
    const error = failures.get(result);
    if (source !== undefined) untraced.delete(source);
    if (error === undefined) continue;
    if (source === undefined) return failAll([batch], error);
    blamed.set(source, error);
  }
  const error = firstError(blamed);
  for (const source of untraced) blamed.set(source, error);
  return blamed;
}

/** The nearest of `sources` that `result` is, or was made from. */
export function sourceOf(result: Message, sources: Pick<ReadonlySet<Message>, 'has'>): Message | undefined {
  for (let step: Message['origin'] = result; step instanceof Message; step = step.origin) {
    if (sources.has(step)) return step;
  }
  return undefined;
}
