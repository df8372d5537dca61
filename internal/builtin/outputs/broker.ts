import { z } from 'zod';
import type { Sink } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { batchPolicy, childOutput } from '../../core/component/fields.ts';
import type { Emit } from '../../core/component/transaction.ts';
import { batchesWhere, type Batch } from '../../core/message/message.ts';
import { AckJoin } from '../../runtime/flow/ack-join.ts';
import {
  batchedSink,
  insistentOutput,
  Pressure,
  sendShares,
  sinkOver,
  withOwnFaults,
} from '../../runtime/flow/sinks.ts';

const pattern = z.enum([
  'fan_out',
  'fan_out_fail_fast',
  'fan_out_sequential',
  'fan_out_sequential_fail_fast',
  'round_robin',
  'greedy',
]);

export default define({
  kind: 'output',
  name: 'broker',
  summary: 'Sends messages to several outputs.',
  details: `| Pattern | Each batch goes to | When a child fails |
| --- | --- | --- |
| \`fan_out\` | all children at once | that child alone tries again, so the others get no repeat |
| \`fan_out_sequential\` | each child, after the one before has it | the same |
| either with \`_fail_fast\` | the same | the failed messages are nacked, and may reach the others again |
| \`round_robin\` | one child, in turn | as for that child alone |
| \`greedy\` | the child with the least waiting | as for that child alone |`,
  config: z.strictObject({
    copies: z.int().min(1).default(1).describe('How many of each output to make.'),
    pattern: pattern.default('fan_out').describe('How batches are shared out.'),
    outputs: z.array(childOutput).min(1).describe('The children.'),
    batching: batchPolicy,
  }),
  scatters: ({ copies, pattern }) => copies > 1 || !pattern.startsWith('fan_out'),
  create({ copies, pattern, outputs, batching }, context) {
    const children = Array.from({ length: copies }, () => outputs)
      .flat()
      .map((config) => {
        if (pattern.endsWith('_fail_fast')) return context.output(config, { ...context.catches, outages: true });
        return pattern.startsWith('fan_out') ? insistentOutput(config, context) : context.output(config);
      });
    return batchedSink(sinkOver(children, router(pattern, children)), batching, context);
  },
});

function router(name: z.output<typeof pattern>, children: readonly Sink[]): Emit {
  if (name === 'round_robin') {
    let turn = 0;
    return shareOut(children, () => turn++ % children.length);
  }
  if (name === 'greedy') return shareOut(children, (waiting) => waiting.indexOf(Math.min(...waiting)));
  return name.startsWith('fan_out_sequential') ? inSequence(children) : fanOut(children);
}

function fanOut(children: readonly Sink[]): Emit {
  return ({ batches, ack }) =>
    sendShares(
      children,
      children.map(() => batches),
      ack,
    );
}

function inSequence([first, ...rest]: readonly Sink[]): Emit {
  if (rest.length === 0) return first!.send;
  const next = inSequence(rest);
  const pressure = new Pressure();
  return ({ batches, ack }) => {
    const [toFirst, toRest] = [withOwnFaults(first!.send, batches), withOwnFaults(next, batches)];
    pressure.add(
      toFirst({
        batches,
        ack(failures) {
          const join = new AckJoin(ack);
          join.part()(failures);
          const delivered = failures ? batchesWhere(batches, (message) => !failures.has(message)) : batches;
          pressure.add(toRest({ batches: delivered, ack: join.part() }));
          join.seal();
        },
      }),
    );
    return pressure.wait();
  };
}

/** `choose` is told how many batches each child has not yet acknowledged. */
function shareOut(children: readonly Sink[], choose: (waiting: readonly number[]) => number): Emit {
  const waiting = children.map(() => 0);
  const counted = children.map((child, at): Pick<Sink, 'send'> => ({
    send: ({ batches, ack }) =>
      child.send({
        batches,
        ack(failures) {
          waiting[at]! -= batches.length;
          ack(failures);
        },
      }),
  }));
  return ({ batches, ack }) => {
    const shares = children.map((): Batch[] => []);
    for (const batch of batches) {
      const chosen = choose(waiting);
      waiting[chosen]!++;
      shares[chosen]!.push(batch);
    }
    return sendShares(counted, shares, ack);
  };
}
