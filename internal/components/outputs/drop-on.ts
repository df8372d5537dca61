import { z } from 'zod';
import { untilAborted } from '../../base/clock.ts';
import type { Context } from '../../component/context.ts';
import { define } from '../../component/define.ts';
import { childOutput, optionalDuration } from '../../component/fields.ts';
import { firstError, type Emit, type Failures } from '../../component/transaction.ts';
import { sinkOver } from '../../flow/sinks.ts';
import { countMessages } from '../../message/message.ts';
import { pattern } from '../../net/metadata-filter.ts';

export default define({
  kind: 'output',
  name: 'drop_on',
  summary: 'Drops the messages that its child fails on or is too slow for.',
  details: 'Dropped messages are logged, and counted in `output_dropped`.',
  config: z.strictObject({
    error: z.boolean().default(false).describe('Drop on any error.'),
    error_patterns: z
      .array(pattern)
      .default([])
      .describe('Drop on an error that one of these regular expressions matches.'),
    back_pressure: optionalDuration.describe(
      'Stop waiting for the child after this long, and drop new messages until it has caught up.',
    ),
    output: childOutput.describe('The child.'),
  }),
  create({ error, error_patterns, back_pressure, output }, context) {
    const catchesErrors = error || error_patterns.length > 0;
    const child = context.output(output, catchesErrors ? { outages: true, refusals: true } : undefined);
    const drop = dropper(context);
    const isDropped = ({ message }: Error): boolean =>
      error || error_patterns.some((regex) => regex.matcher(message).find());

    function sift(failures: Failures): Failures | undefined {
      const dropped = new Map([...failures].filter(([, reason]) => isDropped(reason)));
      if (dropped.size > 0) drop(dropped.size, firstError(dropped).message);
      return dropped.size === failures.size
        ? undefined
        : new Map([...failures].filter(([message]) => !dropped.has(message)));
    }

    const send: Emit = ({ batches, ack }) =>
      child.send({ batches, ack: (failures) => ack(failures && sift(failures)) });
    return sinkOver([child], back_pressure === undefined ? send : impatient(send, back_pressure, drop));
  },
});

type Drop = (count: number, reason: string) => void;

function dropper({ log, metrics }: Context): Drop {
  const dropped = metrics.counter('output_dropped');
  return (count, reason) => {
    dropped.add(count);
    log.limited.warn(`Dropped ${count === 1 ? 'a message' : `${count} messages`}: ${reason}`);
  };
}

function impatient(emit: Emit, patienceMs: number, drop: Drop): Emit {
  let overdue = 0;
  return ({ batches, ack }) => {
    const giveUp = (): void => {
      drop(countMessages(batches), 'back pressure');
      ack();
    };
    if (overdue > 0) return giveUp();

    const late = new AbortController();
    const timer = setTimeout(() => {
      overdue++;
      late.abort();
      giveUp();
    }, patienceMs);
    const pressure = emit({
      batches,
      ack(failures) {
        clearTimeout(timer);
        if (late.signal.aborted) overdue--;
        else ack(failures);
      },
    });
    return pressure instanceof Promise ? untilAborted(pressure, late.signal) : undefined;
  };
}
