import { z } from 'zod';
import { sleep } from '../../core/base/clock.ts';
import { describeError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks, count, mapping } from '../../core/component/fields.ts';
import { ignoreAck } from '../../core/component/transaction.ts';
import { Message, weighBatch, type Batch } from '../../core/message/message.ts';
import { parseSchedule } from '../../core/time/schedule.ts';
import { nextTurn } from '../../core/time/turns.ts';

/** With no interval, batches are made in pages: up to this many batches, this much memory, or this much time. */
const PAGE = { batches: 1000, bytes: 256 * 1024, ms: 4 };

export default define({
  kind: 'input',
  name: 'generate',
  summary: 'Makes messages from a mapping, on a schedule.',
  config: z.strictObject({
    mapping: mapping.describe('Makes each message. It has no `this`.'),
    interval: z
      .string()
      .default('1s')
      .describe(
        'A duration, or a cron expression such as `TZ=Europe/London 30 3 * * *`. Empty for as fast as possible.',
      ),
    count: count.default(0).describe('End after this many messages, not counting deleted ones; 0 for never.'),
    batch_size: z.int().min(1).default(1).describe('Messages in each batch.'),
    auto_replay_nacks: autoReplayNacks,
  }),
  create(settings, context) {
    const schedule = parseSchedule(settings.interval);
    let left = settings.count || Infinity;

    /** Adds a batch, less the messages that the mapping deletes or fails on, and returns its weight. */
    function addBatch(batches: Batch[]): number {
      const batch: Message[] = [];
      for (let made = 0; made < settings.batch_size && left > 0; made++) {
        try {
          const message = settings.mapping.map([Message.of('')], 0);
          context.health.clear('mapping');
          if (message === null) continue;
          batch.push(message);
          left--;
        } catch (error) {
          const detail = `The mapping failed: ${describeError(error)}`;
          context.log.limited.error(detail);
          context.health.raise('mapping', { health: 'degraded', kind: 'mapping fails', advice: 'The log says why.' });
        }
      }
      if (batch.length > 0) batches.push(batch);
      return weighBatch(batch);
    }

    function nextPage(): Batch[] {
      const batches: Batch[] = [];
      const end = performance.now() + PAGE.ms;
      let weight = addBatch(batches);
      const hasRoom = (): boolean => batches.length < PAGE.batches && weight < PAGE.bytes && performance.now() < end;
      while (schedule.intervalMs === 0 && left > 0 && hasRoom()) weight += addBatch(batches);
      return batches;
    }

    return {
      replayNacks: settings.auto_replay_nacks,
      async run(emit, signal) {
        const { intervalMs } = schedule;
        let due = intervalMs === undefined ? nextTurn(schedule) : performance.now();
        while (left > 0) {
          await sleep(due - performance.now(), signal);
          if (signal.aborted) return;
          await emit({ batches: nextPage(), ack: ignoreAck });
          // A turn that back-pressure made late is taken at once, but missed turns are not made up for.
          due = intervalMs === undefined ? nextTurn(schedule) : Math.max(due + intervalMs, performance.now());
        }
      },
    };
  },
});
