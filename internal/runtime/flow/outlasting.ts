import { Backoff } from '../../core/base/backoff.ts';
import { Doubt } from '../../core/base/errors.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { OutputContext } from '../../core/component/context.ts';
import type { Sink } from '../../core/component/contracts.ts';
import { failedBatches, firstError, type Emit, type Failures } from '../../core/component/transaction.ts';
import type { Batch } from '../../core/message/message.ts';
import { ackEach, AckJoin } from './ack-join.ts';
import { Inquiry } from './inquiry.ts';
import { deliver, isOutage } from './retrying.ts';
import { Refuser, sinkOver } from './sinks.ts';
import { WriteQueue } from './write-queue.ts';

interface Sent {
  /** Those that are not delivered yet. */
  batches: readonly Batch[];
  readonly join: AckJoin;
}

/**
 * For an output that is told of its children's outages: retries those that `emit` passes up, unless they are caught above.
 * From the first such outage on, new messages wait, and one batch at a time is tried until it goes through.
 */
export function outlastingOutages(children: readonly Sink[], emit: Emit, context: OutputContext): Sink {
  const { catches, stopped, stopping, ackWaits } = context;
  if (catches.outages) return sinkOver(children, emit);
  const refuser = new Refuser(context);
  /** Oldest first. At the start of a recovery they move to `waiting`. */
  const unsettled = new Set<Sent>();
  const waiting = new WriteQueue();
  const answered = new Notifier();
  let inFlight = 0;
  let isRecovering = false;
  let isDraining = false;

  const inquiry = new Inquiry(waiting, stopped, {
    write: (message) => deliver(emit, [[message]]).then((failures) => failures && firstError(failures)),
    delivered: (message) => ackEach(waiting.extract([message]), undefined),
    async refused(refusals) {
      for (const { batches, ack } of waiting.extract([...refusals.keys()])) void refuser.send(batches, refusals, ack);
    },
    supply: () => (isDraining && !stopping.aborted ? 'waiting' : 'unknown'),
  });

  function send(sent: Sent): ReturnType<Emit> {
    unsettled.add(sent);
    inFlight++;
    return emit({
      batches: sent.batches,
      ack(failures) {
        inFlight--;
        const [outages, refusals] = byKind(failures);
        if (!failures) inquiry.accepted = sent.batches.at(-1)?.at(-1);
        sent.join.part()(refusals);
        sent.batches = outages ? failedBatches(sent.batches, outages) : [];
        if (!outages && unsettled.delete(sent)) sent.join.seal();
        else if (!isRecovering) void ackWaits.during(recover());
        answered.notify();
      },
    });
  }

  function hold(sent: Sent): void {
    waiting.push(sent.batches, sent.join.part(), Infinity);
    sent.join.seal();
  }

  async function recover(): Promise<void> {
    isRecovering = true;
    await answered.until(() => inFlight === 0);
    const later = waiting.takeAll();
    for (const sent of unsettled) hold(sent);
    unsettled.clear();
    for (const { batches, ack } of later) waiting.push(batches, ack, Infinity);
    const backoff = new Backoff(10, 2000);
    do await backoff.wait(stopped);
    while (!stopped.aborted && !(await tryFirst()));
    if (stopped.aborted) return;
    isRecovering = false;
    for (const { batches, ack } of waiting.takeAll()) void send({ batches, join: new AckJoin(ack) });
  }

  /** Says whether the outage is over. */
  async function tryFirst(): Promise<boolean> {
    const group = waiting.take(0, Infinity);
    const [outages, refusals] = byKind(await deliver(emit, group[0]?.batches ?? []));
    waiting.putBack(group, outages ?? new Map(), refusals);
    if (outages === undefined) return true;
    const first = waiting.messages().next().value!;
    const error = outages.get(first);
    return error instanceof Doubt && (await inquiry.run(new Map([[first, error]]), 0)) === undefined;
  }

  const sink = sinkOver([...children, refuser.sink], ({ batches, ack }) => {
    const sent = { batches, join: new AckJoin(ack) };
    if (!isRecovering) return send(sent);
    hold(sent);
    return waiting.pressure();
  });
  return { ...sink, drain: () => ((isDraining = true), sink.drain()) };
}

function byKind(failures: Failures | undefined): [outages?: Failures | undefined, refusals?: Failures | undefined] {
  if (failures === undefined) return [];
  const those = (areOutages: boolean): Failures | undefined => {
    const entries = [...failures].filter(([, error]) => isOutage(error) === areOutages);
    return entries.length === 0 ? undefined : new Map(entries);
  };
  return [those(true), those(false)];
}
