import { z } from 'zod';
import { after, attempt } from '../../core/base/awaitable.ts';
import { asError } from '../../core/base/errors.ts';
import { mapInParallel } from '../../core/base/parallel.ts';
import { PartialFailure } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { durationOf } from '../../core/component/duration-template.ts';
import { count, interpolation } from '../../core/component/fields.ts';
import type { Message } from '../../core/message/message.ts';

interface Entry {
  readonly key: string;
  readonly value: Uint8Array;
  readonly ttlMs: number | undefined;
  readonly message: Message;
  /** The entry for the same key that this one replaces. */
  readonly earlier: Entry | undefined;
}

export default define({
  kind: 'output',
  name: 'cache',
  summary: "Stores each message's payload in a cache.",
  details:
    'Of several messages with one key, the last wins. A message is as safe as its cache: those in memory are lost at a restart.',
  config: z.strictObject({
    target: z.string().describe('The label of a cache in `cache_resources`.'),
    key: interpolation.prefault('${!count("items")}-${!timestamp_unix_nano()}').describe('The key to store it under.'),
    ttl: interpolation.prefault('').describe("How long it lasts; if empty, the cache's own default."),
    max_in_flight: count.min(1).default(64).describe('Most keys being written at once.'),
  }),
  create({ target, key: keyTemplate, ttl, max_in_flight }, context) {
    const cache = context.resource('cache', target);
    const ttlFor = durationOf(ttl, 'ttl');
    return {
      check: cache.check,
      write(batches) {
        const failures = new Map<Message, Error>();
        const latest = new Map<string, Entry>();
        for (const batch of batches) {
          batch.forEach((message, index) => {
            try {
              const key = keyTemplate.key(batch, index);
              latest.set(key, {
                key,
                value: message.bytes,
                ttlMs: ttlFor(batch, index),
                message,
                earlier: latest.get(key),
              });
            } catch (error) {
              failures.set(message, asError(error));
            }
          });
        }
        const written = mapInParallel([...latest.values()], max_in_flight, (entry) =>
          attempt(
            () => cache.set(entry.key, entry.value, entry.ttlMs),
            (error) => {
              for (let lost: Entry | undefined = entry; lost; lost = lost.earlier)
                failures.set(lost.message, asError(error));
            },
          ),
        );
        return after(written, () => {
          if (failures.size > 0) throw new PartialFailure(failures);
        });
      },
    };
  },
});
