/** A detour: requests are mapped from messages and processed, and the results are mapped back onto the messages. */
import { z } from 'zod';
import { after, type Awaitable } from '../../core/base/awaitable.ts';
import { describeError, Refusal } from '../../core/base/errors.ts';
import type { ProcessorContext } from '../../core/component/context.ts';
import type { Receipt, Processor } from '../../core/component/contracts.ts';
import type { Mapping } from '../../core/component/expressions.ts';
import { childProcessor, optionalMapping } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { joined, withoutFlag } from '../../runtime/flow/each-alone.ts';
import { Sources } from '../../runtime/flow/trace.ts';

export const branchSettings = z.strictObject({
  request_map: optionalMapping.describe(
    'Makes the request from a message; `deleted()` skips the branch. If empty, the request is the message.',
  ),
  processors: z.array(childProcessor).describe('Run on the batch of requests. They must give one result for each.'),
  result_map: optionalMapping.describe(
    'Changes the message, as `root`, given its result, as `this`. If empty, the message stays as it was.',
  ),
});

/** What came of a branch for a batch. */
export interface Answers {
  /** For each message: the place of its result, why there is none, or undefined if it was skipped. */
  readonly outcomes: readonly (number | string | undefined)[];
  readonly results: Batch;
}

export class Branch {
  readonly requestMap: Mapping | undefined;
  readonly resultMap: Mapping | undefined;
  private readonly children: Processor;

  constructor(settings: z.output<typeof branchSettings>, context: ProcessorContext) {
    this.requestMap = settings.request_map;
    this.resultMap = settings.result_map;
    this.children = context.processors(settings.processors);
  }

  ask(batch: Batch, signal: AbortSignal, receipt?: Receipt, skips?: (index: number) => boolean): Awaitable<Answers> {
    const requests: Message[] = [];
    const outcomes = batch.map((message, index) => {
      if (skips?.(index)) return undefined;
      try {
        const request = this.requestMap ? this.requestMap.map(batch, index) : message;
        return request === null ? undefined : requests.push(withoutFlag(request)) - 1;
      } catch (error) {
        return `request mapping failed: ${describeError(error)}`;
      }
    });
    if (requests.length === 0) return { outcomes, results: [] };
    return after(this.children.process(requests, signal, receipt), (made) => {
      const results = joined(made);
      if (results.length === requests.length) return { outcomes, results: matchedTo(requests, results) };
      const problem = `the branch's processors must give one result for each request, but gave ${results.length} for ${requests.length}`;
      return { outcomes: outcomes.map((outcome) => (typeof outcome === 'number' ? problem : outcome)), results: [] };
    });
  }

  /** `message` with its result mapped onto it, or undefined if it was skipped. Throws a `Refusal` if the branch failed. */
  apply({ outcomes, results }: Answers, message: Message, index: number): Message | undefined {
    const outcome = outcomes[index];
    if (outcome === undefined) return undefined;
    if (typeof outcome === 'string') throw new Refusal(outcome);
    const { error, fault } = results[outcome]!;
    if (error !== undefined) throw new Refusal(`processors failed: ${error}`, { cause: fault });
    try {
      return this.resultMap?.mapOnto(message, results, outcome) ?? message;
    } catch (failure) {
      throw new Refusal(`result mapping failed: ${describeError(failure)}`);
    }
  }
}

/** Undoes any change of order, such as a `group_by` makes. Results that were not made one from each go by position. */
function matchedTo(requests: Batch, results: Batch): Batch {
  if (results.every(({ identity }, index) => identity === requests[index]!.identity)) return results;
  const sources = new Sources(requests);
  const byPlace = new Map(results.map((result) => [sources.placeOf(result), result]));
  return byPlace.size < requests.length || byPlace.has(undefined) ? results : requests.map((_, at) => byPlace.get(at)!);
}

/** The branch behind each `branch` processor, by the label that a `workflow` may name it with. */
export function labelledBranches(context: ProcessorContext): Map<string, Branch> {
  return context.shared('branches', () => new Map<string, Branch>());
}
