import { z } from 'zod';
import type { InputContext } from '../../core/component/context.ts';
import type { Source } from '../../core/component/contracts.ts';
import { define, type ComponentConfig } from '../../core/component/define.ts';
import { childInput } from '../../core/component/fields.ts';
import { failAll, type DeadLetter, type Emit, type Transaction } from '../../core/component/transaction.ts';
import { inBatches, type Message } from '../../core/message/message.ts';
import { AckJoin } from '../../runtime/flow/ack-join.ts';
import { joinProgress } from '../../runtime/flow/batcher.ts';
import { Replayer, Unwanted } from '../../runtime/flow/replayer.ts';
import { sourceOver } from '../../runtime/flow/sources.ts';
import { Join } from '../shared/join.ts';

const PAGE_MESSAGES = 1000;

const shardedJoin = z
  .strictObject({
    type: z
      .enum(['none', 'full-outer', 'outer', 'full-outter', 'outter'])
      .default('none')
      .describe(
        '`full-outer` gives one message for each id, at the end. `outer` gives one for each message of the last input.',
      ),
    id_path: z
      .string()
      .default('')
      .describe('The dotted path of the field to join on. A message without it is set aside.'),
    iterations: z
      .int()
      .min(1)
      .default(1)
      .describe('Read the inputs this many times, holding a share of the ids each time.'),
    merge_strategy: z
      .enum(['array', 'replace', 'keep'])
      .default('array')
      .describe('What becomes of two values for one field.'),
  })
  .refine(({ type, id_path }) => type === 'none' || id_path !== '', 'a join needs id_path');

export default define({
  kind: 'input',
  name: 'sequence',
  summary: 'Reads inputs one after another, each to its end.',
  config: z.strictObject({
    sharded_join: shardedJoin.prefault({}).describe("Joins the inputs' documents on a field, in memory."),
    inputs: z.array(childInput).min(1).describe('The children, in order.'),
  }),
  create({ sharded_join, inputs }, context) {
    if (sharded_join.type !== 'none') return { source: joining(sharded_join, inputs, context) };
    const children = inputs.map((config) => context.input(config));
    return {
      source: sourceOver(children, async (emit, signal) => {
        for (const child of children) if (!signal.aborted) await child.run(emit, signal);
      }),
    };
  },
});

function joining(
  rule: z.output<typeof shardedJoin>,
  inputs: readonly ComponentConfig<'input'>[],
  context: InputContext,
): Source {
  const passes = Array.from({ length: rule.iterations }, () => inputs.map((config) => context.input(config)));
  const isFull = rule.type.startsWith('full');

  const held: Transaction[] = [];
  let left: readonly DeadLetter[] = [];
  let isOver = false;
  // The inputs are acknowledged, and their positions move, only when the whole join has been sent.
  const delivery = new AckJoin(() => held.forEach(({ ack }) => ack()));

  async function joinShard(shard: number, emit: Emit, signal: AbortSignal): Promise<void> {
    const join = new Join(rule, shard, context.name);
    const send = (messages: Message[]): ReturnType<Emit> =>
      emit({ batches: inBatches(messages, 1), ack: delivery.part() });
    for (const [at, child] of passes[shard]!.entries()) {
      await child.run((transaction) => {
        if (isOver) return transaction.ack(failAll(transaction.batches, new Unwanted('the join had ended')));
        const joined = transaction.batches.flat().flatMap((message) => join.add(message) ?? []);
        // An earlier pass has nothing to lose, since the last one reads it all again.
        if (shard < passes.length - 1) transaction.ack();
        else held.push(transaction);
        return !isFull && at === inputs.length - 1 ? send(joined) : undefined;
      }, signal);
    }
    if (shard === 0) left = join.left;
    if (isFull && !signal.aborted)
      for (const page of inBatches([...join.joined.values()], PAGE_MESSAGES)) await send([...page]);
  }

  function giveUp(): void {
    if (context.stopping.aborted) context.incomplete('Stopped before the join was complete');
    for (const { batches, ack } of held) ack(failAll(batches, new Unwanted('the join was not completed')));
  }

  return sourceOver(passes.flat(), async (emit, signal) => {
    const { send } = new Replayer(emit, context.stopped, context.ackWaits);
    for (let shard = 0; shard < passes.length; shard++) await joinShard(shard, send, signal);
    isOver = true;
    if (signal.aborted) return giveUp();
    const progress = joinProgress([
      ...held.flatMap((transaction) => transaction.progress ?? []),
      { positions: [], badRows: left },
    ]);
    await send({ batches: [], progress, ack: delivery.part() });
    delivery.seal();
  });
}
