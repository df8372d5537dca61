import { z } from 'zod';
import { Budget } from '../../core/base/budget.ts';
import { Pacer, untilAborted } from '../../core/base/clock.ts';
import { Fifo } from '../../core/base/fifo.ts';
import { Notifier } from '../../core/base/notifier.ts';
import { define } from '../../core/component/define.ts';
import { batchPolicyFields, size } from '../../core/component/fields.ts';
import type { Transaction } from '../../core/component/transaction.ts';
import { batching } from '../../runtime/flow/batcher.ts';
import { Replayer } from '../../runtime/flow/replayer.ts';
import { footprint } from '../shared/footprint.ts';

export default define({
  kind: 'buffer',
  name: 'memory',
  summary: 'Holds messages in memory, and acknowledges them on entry.',
  details:
    'What it holds is lost in a crash, unless its source keeps a position: a position never passes a row that has not been delivered. It has the gauge `buffer_active` and the counter `buffer_spillover`, both in bytes.',
  holds: 'in memory',
  config: z.strictObject({
    limit: size
      .prefault(524_288_000)
      .describe('Push back on the input at about this much memory. A short row takes several hundred bytes.'),
    spillover: z.boolean().default(false).describe('Drop new messages at the limit instead.'),
    batch_policy: z
      .strictObject({
        enabled: z.boolean().default(false).describe('Whether to use this policy.'),
        ...batchPolicyFields,
      })
      .prefault({})
      .describe('Joins messages into batches as they leave.'),
  }),
  create({ limit, spillover, batch_policy }, context) {
    const makeBatcher = batch_policy.enabled ? batching(batch_policy, context) : undefined;
    const queue = new Fifo<Transaction>();
    const held = new Budget(limit);
    const changed = new Notifier();
    const spilled = context.metrics.counter('buffer_spillover');
    context.metrics.observe('buffer_active', () => held.used);
    let ended = false;

    async function more(): Promise<void> {
      const room = held.pressure();
      await (room ? context.ackWaits.during(Promise.race([changed.next(), room])) : changed.next());
    }

    return {
      send({ batches, progress, ack }) {
        const weight = footprint(batches);
        if (spillover && progress === undefined && held.used + weight > limit && held.used > 0) {
          spilled.add(weight);
          const detail = 'The memory buffer is full, so messages were dropped';
          context.health.lost({ kind: 'rows dropped', advice: `${detail}.`, detail });
          return ack();
        }
        // An ack keeps what these messages were made from in memory, so one that is given now is not kept.
        const laterAck = progress && ack;
        const delivered = (): void => {
          held.release(weight);
          laterAck?.();
        };
        queue.push({ batches, ack: delivered });
        const pressure = held.take(weight);
        changed.notify();
        if (progress === undefined) ack();
        return spillover && progress === undefined ? undefined : pressure;
      },

      end() {
        ended = true;
        changed.notify();
      },

      // It has the only copy of its messages, so it goes on after a signal.
      async run(emit) {
        const batcher = makeBatcher?.(emit);
        const replayer = new Replayer(batcher?.send ?? emit, context.stopped, context.ackWaits);
        const pacer = new Pacer();
        while (queue.length > 0 || !ended) {
          const next = queue.shift();
          const wait = next === undefined ? more() : (replayer.send(next) ?? pacer.pause());
          if (wait) await wait;
          // A full buffer gets no more messages, so a partial batch would wait for ever.
          if (queue.length === 0 && held.used >= limit) batcher?.flush();
        }
        batcher?.drain();
        await batcher?.idle();
      },

      close: () => untilAborted(held.empty(), context.stopped),
    };
  },
});
