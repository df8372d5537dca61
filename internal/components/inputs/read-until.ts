import { z } from 'zod';
import { Backoff } from '../../base/backoff.ts';
import { abortable } from '../../base/clock.ts';
import { describeError } from '../../base/errors.ts';
import type { Source } from '../../component/contracts.ts';
import { define } from '../../component/define.ts';
import { childInput, duration, optionalDuration, optionalMapping } from '../../component/fields.ts';
import { failAll, type Emit, type Transaction } from '../../component/transaction.ts';
import { Unwanted } from '../../flow/replayer.ts';
import { sourceOf } from '../../flow/trace.ts';
import { Message, type Batch } from '../../message/message.ts';

export default define({
  kind: 'input',
  name: 'read_until',
  summary: 'Reads its child until a message passes a check, or none has come for a while.',
  details:
    'The message that ends it is delivered, with the metadata `bento_read_until: final`. What the child had read beyond it is not acknowledged, and so stays with its source.',
  config: z
    .strictObject({
      input: childInput.describe('The child.'),
      check: optionalMapping.describe('Ends the input when it is true of the first message of a batch.'),
      idle_timeout: optionalDuration.describe('Ends the child when it has sent nothing for this long.'),
      restart_input: z
        .boolean()
        .default(false)
        .describe('Start the child again when it ends before the check has passed.'),
      restart_backoff: z
        .strictObject({
          initial_interval: duration.prefault('1ms').describe('The first wait.'),
          max_interval: duration.prefault('100ms').describe('The longest wait.'),
        })
        .prefault({})
        .describe('The waits between restarts that bring no message.'),
    })
    .refine(
      ({ check, idle_timeout }) => check !== undefined || idle_timeout !== undefined,
      'set check or idle_timeout',
    ),
  create({ input, check, idle_timeout, restart_input, restart_backoff }, context) {
    const backoff = new Backoff(restart_backoff.initial_interval, restart_backoff.max_interval);
    const closing = new Set<Promise<void>>();
    /** What failed and what it was made from, so that a replay is told from a message that came too late. */
    const nacked = new WeakSet<Message>();
    let child = context.input(input);
    let isFinished = false;
    let hasLeftRows = false;

    function isLast(batch: Batch): boolean {
      try {
        return check?.check(batch, 0) ?? false;
      } catch (error) {
        context.log.limited.error(`The check failed: ${describeError(error)}`);
        return false;
      }
    }

    function remember(failed: Message): void {
      for (let step: Message['origin'] = failed; step instanceof Message; step = step.origin) nacked.add(step);
    }

    function forward({ batches, progress, ack }: Transaction, emit: Emit): ReturnType<Emit> {
      const wanted: Batch[] = [];
      const unwanted: Batch[] = [];
      let final: Message | undefined;
      for (const batch of batches) {
        if (isFinished) (batch.some((message) => sourceOf(message, nacked)) ? wanted : unwanted).push(batch);
        else if ((isFinished = isLast(batch))) wanted.push(batch.with(0, (final = markFinal(batch[0]!))));
        else wanted.push(batch);
      }
      // Once a row has been left behind, no position may pass it.
      hasLeftRows ||= unwanted.length > 0;
      return emit({
        batches: wanted,
        progress: hasLeftRows ? undefined : progress,
        ack(failures) {
          for (const message of failures?.keys() ?? []) remember(message);
          const all = new Map(failAll(unwanted, new Unwanted('the input had finished')));
          for (const [message, error] of failures ?? [])
            all.set(message === final ? (final.origin as Message) : message, error);
          ack(all.size === 0 ? undefined : all);
        },
      });
    }

    async function readOnce(source: Source, emit: Emit, signal: AbortSignal): Promise<void> {
      const reading = abortable(signal);
      let waiting = 0;
      // Back-pressure is not idleness.
      const idle = idle_timeout ? setInterval(() => waiting === 0 && reading.abort(), idle_timeout) : undefined;
      await source.run(async (transaction) => {
        if (transaction.batches.length > 0) backoff.reset();
        waiting++;
        const pressure = forward(transaction, emit);
        if (isFinished) reading.abort();
        await pressure;
        waiting--;
        idle?.refresh();
      }, reading.signal);
      clearInterval(idle);
      reading.abort();
    }

    return {
      source: {
        async run(emit, signal) {
          for (;;) {
            await readOnce(child, emit, signal);
            if (isFinished || !restart_input || signal.aborted) return;
            // Its acks may be held by a batch that only the next run's messages will fill.
            const closed: Promise<void> = child.close().then(() => void closing.delete(closed));
            closing.add(closed);
            child = context.input(input);
            await backoff.wait(signal);
          }
        },
        async close() {
          await Promise.all([child.close(), ...closing]);
        },
      },
    };
  },
});

function markFinal(message: Message): Message {
  return message.withMetadata({ ...message.metadata, bento_read_until: 'final' });
}
