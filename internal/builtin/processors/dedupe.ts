/**
 * A key reaches the cache only once its message is safe. Until then it is held here, where it stops duplicates just the
 * same, but is forgotten if the delivery fails or the process dies. So a message that is offered again goes through.
 */
import { z } from 'zod';
import { after, attempt, type Awaitable } from '../../core/base/awaitable.ts';
import { describeError } from '../../core/base/errors.ts';
import { mapInParallel } from '../../core/base/parallel.ts';
import type { Context } from '../../core/component/context.ts';
import type { Cache, Receipt } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { interpolation } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { Sources } from '../../runtime/flow/trace.ts';

const SEEN = Buffer.from('t');
const CALLS_AT_ONCE = 64;

interface Claim {
  readonly key: string;
  readonly message: Message;
}

export default define({
  kind: 'processor',
  name: 'dedupe',
  summary: 'Drops each message whose key has been seen before.',
  details: `A key is stored in the cache once its message has been delivered, or stored in a buffer that comes after this processor. So a message that is offered again after a failed delivery or a crash is not mistaken for a duplicate. Duplicates of a message that is still on its way are dropped too, but only within this process.

A message whose key cannot be worked out is flagged.`,
  overlaps: () => true,
  config: z.strictObject({
    cache: z.string().describe('The label of a cache in `cache_resources`. Its expiry says how long a key counts.'),
    key: interpolation.describe('What makes two messages the same.'),
    drop_on_err: z
      .boolean()
      .default(false)
      .describe('Drop a message when the cache fails. Otherwise it waits for the cache.'),
    strategy: z
      .enum(['FIFO', 'LIFO'])
      .default('FIFO')
      .describe('Which of the duplicates within one batch to keep: the first or the last.'),
  }),
  create({ cache: label, key: keyTemplate, drop_on_err, strategy }, context) {
    const cache = context.resource('cache', label);
    const unsettled = new WeakMap<Receipt, Set<Claim>>();
    const onTheirWay = keysOnTheirWay(cache, context);

    /** The message to pass on, if any. */
    function admit(batch: Batch, index: number, claims: Claim[]): Awaitable<Message | undefined> {
      const message = batch[index]!;
      let key: string;
      try {
        key = keyTemplate.key(batch, index);
      } catch (error) {
        return context.flag(message, `key interpolation error: ${describeError(error)}`);
      }
      if (onTheirWay.has(key)) return undefined;
      onTheirWay.add(key);
      function decide(seen: Uint8Array | undefined): Message | undefined {
        if (seen !== undefined) return void onTheirWay.delete(key);
        claims.push({ key, message });
        return message;
      }
      return attempt(
        () => after(cache.get(key), decide),
        (error) => {
          onTheirWay.delete(key);
          const flagged = context.flag(message, error);
          return drop_on_err ? undefined : flagged;
        },
      );
    }

    const report = (error: unknown): void =>
      context.log.limited.error(`A key was not stored, so a duplicate may pass: ${describeError(error)}`);

    function settle(claims: readonly Claim[]): Awaitable<void> {
      const stored = mapInParallel(claims, CALLS_AT_ONCE, ({ key }) => attempt(() => cache.set(key, SEEN), report));
      return after(stored, () => claims.forEach(({ key }) => onTheirWay.delete(key)));
    }

    /** The batches of a page settle together, so that the cache gets a bounded number of calls at once. */
    function claimsOf(receipt: Receipt): Set<Claim> {
      const known = unsettled.get(receipt);
      if (known) return known;
      const claims = new Set<Claim>();
      unsettled.set(receipt, claims);
      receipt.listen({
        undone(batch) {
          const sources = new Sources(batch);
          for (const claim of claims) {
            if (sources.of(claim.message).length === 0) continue;
            claims.delete(claim);
            onTheirWay.delete(claim.key);
          }
        },
        settled: () => settle([...claims]),
      });
      return claims;
    }

    function process(batch: Batch, _signal: AbortSignal, receipt?: Receipt): Awaitable<readonly Batch[]> {
      const claims: Claim[] = [];
      const last = batch.length - 1;
      const admitted = mapInParallel(batch, CALLS_AT_ONCE, (_, turn) =>
        admit(batch, strategy === 'FIFO' ? turn : last - turn, claims),
      );
      return after(admitted, (outcomes) => {
        const kept = outcomes.filter((message) => message !== undefined);
        if (kept.length === 0) return [];
        if (strategy === 'LIFO') kept.reverse();
        if (receipt === undefined) return after(settle(claims), () => [kept]);
        const all = claimsOf(receipt);
        for (const claim of claims) all.add(claim);
        return [kept];
      });
    }
    return { process };
  },
});

/** Processors that share a cache share these too. */
function keysOnTheirWay(cache: Cache, context: Context): Set<string> {
  const byCache = context.shared('dedupe', () => new WeakMap<Cache, Set<string>>());
  if (!byCache.has(cache)) byCache.set(cache, new Set());
  return byCache.get(cache)!;
}
