import { Backoff } from '../../core/base/backoff.ts';
import { Budget } from '../../core/base/budget.ts';
import { Pacer, untilAborted } from '../../core/base/clock.ts';
import type { StageContext } from '../../core/component/context.ts';
import type { Input, Source } from '../../core/component/contracts.ts';
import type { Emit } from '../../core/component/transaction.ts';
import { countMessages } from '../../core/message/message.ts';
import { Replayer } from '../flow/replayer.ts';
import type { Link } from './link.ts';
import { timed } from './measured.ts';

/** A connection that lasted this long was a good one, so the waits between attempts start again from the shortest. */
const STEADY_MS = 10_000;

/** Runs an input: connects and reconnects it, counts its messages, and offers failed ones again if it asks for that. */
export function reader(input: Input, link: Link, context: StageContext): Source {
  const received = context.metrics.counter('input_received');
  const latency = context.metrics.timer('input_latency_ns');
  const unacknowledged = new Budget(Infinity);
  const pacer = new Pacer();
  let replayer: Replayer | undefined;

  function counted(emit: Emit): Emit {
    const send = timed(emit, latency);
    return ({ batches, progress, ack }) => {
      void unacknowledged.take(1);
      return send({
        batches,
        progress,
        ack(failures) {
          ack(failures);
          unacknowledged.release(1);
        },
      });
    };
  }

  return {
    async run(emit, signal) {
      if (input.replayNacks) replayer = new Replayer(counted(emit), context.stopped, context.ackWaits);
      const send = replayer?.send ?? counted(emit);
      const paced: Emit = (transaction) => {
        received.add(countMessages(transaction.batches));
        link.working();
        const pressure = send(transaction);
        return pressure instanceof Promise ? untilAborted(pressure, signal) : pacer.pause();
      };

      const backoff = new Backoff();
      while (await link.connect(signal)) {
        const connectedAt = performance.now();
        // An input with nothing to say must not look broken for ever; one that fails at once must not look well.
        const settled = setTimeout(() => link.working(), 250);
        try {
          await input.run(paced, signal);
          return link.working();
        } catch (error) {
          if (signal.aborted) return;
          link.failed('Cannot read', error);
        } finally {
          clearTimeout(settled);
        }
        await link.lost();
        if (performance.now() - connectedAt > STEADY_MS) backoff.reset();
        await backoff.wait(signal);
      }
    },

    async close() {
      await untilAborted(replayer?.settled() ?? unacknowledged.empty(), context.stopped);
      await link.close();
    },
  };
}
