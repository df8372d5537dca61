import { Backoff } from '../../core/base/backoff.ts';
import { Budget } from '../../core/base/budget.ts';
import { Pacer, untilAborted } from '../../core/base/clock.ts';
import type { StageContext } from '../../core/component/context.ts';
import type { Input, Source } from '../../core/component/contracts.ts';
import type { Emit } from '../../core/component/transaction.ts';
import { countMessages } from '../../core/message/message.ts';
import { Replayer } from '../flow/replayer.ts';
import { Streak } from '../health/streak.ts';
import type { Link } from './link.ts';
import { timed } from './measured.ts';

/** A connection that lasted this long was a good one, so the waits between attempts start again from the shortest. */
const STEADY_MS = 10_000;
/** An input with nothing to say must not look broken for ever, and one that fails at once must not look well. */
const SETTLED_MS = 250;

/** Runs an input: connects and reconnects it, counts its messages, and offers failed ones again if it asks for that. */
export function reader(input: Input, link: Link, context: StageContext): Source {
  const received = context.metrics.counter('input_received');
  const latency = context.metrics.timer('input_latency_ns');
  const unacknowledged = new Budget(Infinity);
  const streak = new Streak(context.health, context.path, 'no row can be read');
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
      let needsProof = false;
      const confirm = (): void => {
        needsProof = false;
        link.working();
      };
      const paced: Emit = (transaction) => {
        received.add(countMessages(transaction.batches));
        if (transaction.batches.length > 0) streak.passed();
        else if (transaction.progress?.badRows.length) streak.failed(transaction.progress.badRows.length);
        confirm();
        const pressure = send(transaction);
        return pressure instanceof Promise ? untilAborted(pressure, signal) : pacer.pause();
      };

      const backoff = new Backoff();
      while (await link.connect(signal)) {
        const connectedAt = performance.now();
        const settled = needsProof ? undefined : setTimeout(confirm, SETTLED_MS);
        try {
          await input.run(paced, signal, confirm);
          return signal.aborted ? undefined : confirm();
        } catch (error) {
          if (signal.aborted) return;
          link.failed('Cannot read', error);
          needsProof = input.confirmsReads ?? false;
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
