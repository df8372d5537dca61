import { z } from 'zod';
import { after, attempt, type Awaitable } from '../../core/base/awaitable.ts';
import { asBuffer } from '../../core/base/bytes.ts';
import { describeError, Refusal } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { durationOf } from '../../core/component/duration-template.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { childProcessor, interpolation, optionalMapping } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { encodeBinaryArchive, readBinaryArchive } from '../../formats/archives/binary-archive.ts';
import { hasFailed, joined } from '../../runtime/flow/each-alone.ts';

/** An entry is this and then a `binary` archive, as in Bento, so that the two can share a cache. */
const VERSION = Buffer.of(0, 0, 0, 1);

export default define({
  kind: 'processor',
  name: 'cached',
  summary: 'Remembers what processors made of a message, and reuses that for later messages with the same key.',
  details:
    'Only payloads are remembered, not metadata. A result with a failed message in it is not remembered. If the cache cannot be written, that is logged and the result goes on.',
  config: z.strictObject({
    cache: z.string().describe('The label of a cache in `cache_resources`.'),
    skip_on: optionalMapping.describe('Do not remember a result if this is true of a message in it.'),
    key: interpolation.describe('Messages with the same key get the same result.'),
    ttl: interpolation.prefault('').describe("How long a result lasts; if empty, the cache's own default."),
    processors: z.array(childProcessor).describe('Run on each message whose key is not in the cache.'),
  }),
  create({ cache: label, skip_on, key: keyTemplate, ttl, processors }, context) {
    const cache = context.resource('cache', label);
    const children = context.processors(processors);
    const ttlFor = durationOf(ttl, 'ttl');

    function remember(key: string, results: Batch, ttlMs: number | undefined): Awaitable<void> {
      if (results.some((result, index) => hasFailed(result) || skip_on?.check(results, index))) return;
      return cache.set(key, Buffer.concat([VERSION, encodeBinaryArchive(results)]), ttlMs);
    }
    const report = (error: unknown): void =>
      context.log.limited.error(`A result was not cached: ${describeError(error)}`);

    return eachMessage(context, (message, index, batch, signal, receipt) => {
      const key = keyTemplate.key(batch, index);
      const ttlMs = ttlFor(batch, index);
      return after(cache.get(key), (entry) => {
        if (entry !== undefined) return recall(message, asBuffer(entry));
        return after(children.process([message], signal, receipt), (made) => {
          const results = joined(made);
          return after(
            attempt(() => remember(key, results, ttlMs), report),
            () => results,
          );
        });
      });
    });
  },
});

function recall(message: Message, entry: Buffer): Batch {
  if (entry.length < VERSION.length || entry.readUInt32BE() !== VERSION.readUInt32BE()) {
    throw new Refusal('the key holds something that the cached processor did not put there');
  }
  const results: Message[] = [];
  for (const payload of readBinaryArchive(entry.subarray(VERSION.length))) results.push(message.withPayload(payload));
  return results;
}
