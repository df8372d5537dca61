import { z } from 'zod';
import { LONGEST_TIMER_MS } from '../../core/base/clock.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import type { OutputContext } from '../../core/component/context.ts';
import type { Sink } from '../../core/component/contracts.ts';
import { define, type ComponentConfig } from '../../core/component/define.ts';
import { childOutput, optionalDuration } from '../../core/component/fields.ts';
import {
  byReason,
  failAll,
  failedBatches,
  type Ack,
  type Emit,
  type Failures,
} from '../../core/component/transaction.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { AckJoin } from '../../runtime/flow/ack-join.ts';
import { outlastingOutages } from '../../runtime/flow/outlasting.ts';
import { deliver, isOutage } from '../../runtime/flow/retrying.ts';
import { Pressure, Refuser, sinkOver } from '../../runtime/flow/sinks.ts';
import { pattern } from '../../runtime/net/metadata-filter.ts';

export default define({
  kind: 'output',
  name: 'drop_on',
  summary: 'Drops the messages that its child fails on or is too slow for.',
  details:
    'Dropped messages are logged, and counted in `output_dropped`. A failure that is not dropped is dealt with as at any output. With `back_pressure`, the child is given one batch at a time.',
  config: z.strictObject({
    error: z.boolean().default(false).describe('Drop on any error.'),
    error_patterns: z
      .array(pattern)
      .default([])
      .describe('Drop on an error that one of these regular expressions matches.'),
    back_pressure: optionalDuration.describe(
      'Stop waiting for the child to deliver a batch after this long, and drop new messages until it has caught up.',
    ),
    output: childOutput.describe('The child.'),
  }),
  bypasses: ({ error, back_pressure }) => (error || back_pressure !== undefined ? 'by dropping' : undefined),
  create({ error, error_patterns, back_pressure, output }, context) {
    const drop = dropper(context);
    const isDropped = ({ message }: Error): boolean =>
      error || error_patterns.some((regex) => regex.matcher(message).find());
    const child =
      error || error_patterns.length > 0 ? dropping(output, isDropped, drop, context) : context.output(output);
    return back_pressure === undefined ? child : sinkOver([child], impatient(child.send, back_pressure, drop));
  },
});

type Drop = (failures: Failures) => void;

function dropper({ log, metrics }: OutputContext): Drop {
  const dropped = metrics.counter('output_dropped');
  return (failures) => {
    dropped.add(failures.size);
    for (const [messages, reason] of byReason(failures)) log.limited.warn(`Dropped ${messages}: ${reason}`);
  };
}

function dropping(
  config: ComponentConfig<'output'>,
  isDropped: (error: Error) => boolean,
  drop: Drop,
  context: OutputContext,
): Sink {
  const child = context.output(config, { ...context.catches, outages: true, refusals: true });
  const refuser = new Refuser(context);
  const pressure = new Pressure();

  function sift(batches: readonly Batch[], failures: Failures, ack: Ack): void {
    const dropped = new Map<Message, Error>();
    const interrupted = new Map<Message, Error>();
    const refused = new Map<Message, Error>();
    for (const [message, error] of failures)
      (isDropped(error) ? dropped : isOutage(error) ? interrupted : refused).set(message, error);
    if (dropped.size > 0) drop(dropped);
    const join = new AckJoin(ack);
    if (interrupted.size > 0) join.part()(interrupted);
    pressure.add(refuser.send(failedBatches(batches, refused), refused, join.part()));
    join.seal();
  }

  const send: Emit = ({ batches, ack }) => {
    pressure.add(child.send({ batches, ack: (failures) => (failures ? sift(batches, failures, ack) : ack()) }));
    return pressure.wait();
  };
  return outlastingOutages([child, refuser.sink], send, context);
}

/** Times each batch alone. Timed together, a page of them would be too slow for a child that is well. */
function impatient(emit: Emit, patienceMs: number, drop: Drop): Emit {
  let isOverdue = false;
  let turn = Promise.resolve();

  function offer(batch: Batch): Promise<Failures | undefined> {
    return new Promise((answer) => {
      const giveUp = (): void => {
        isOverdue = true;
        drop(failAll([batch], new ExpectedError('back pressure'))!);
        answer(undefined);
      };
      if (isOverdue) return giveUp();
      const timer = setTimeout(giveUp, Math.min(patienceMs, LONGEST_TIMER_MS));
      void deliver(emit, [batch]).then((failures) => {
        clearTimeout(timer);
        isOverdue = false;
        answer(failures);
      });
    });
  }

  return ({ batches, ack }) =>
    (turn = turn.then(async () => {
      const join = new AckJoin(ack);
      for (const batch of batches) join.part()(await offer(batch));
      join.seal();
    }));
}
