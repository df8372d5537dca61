import { z } from 'zod';
import { Backoff } from '../../core/base/backoff.ts';
import { abortable, untilAborted } from '../../core/base/clock.ts';
import { describeError } from '../../core/base/errors.ts';
import type { Source } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { childInput, duration, optionalDuration, optionalMapping } from '../../core/component/fields.ts';
import { failAll, type Emit, type Transaction } from '../../core/component/transaction.ts';
import type { Identity } from '../../core/message/identity.ts';
import { batchesWhere, type Batch, type Message } from '../../core/message/message.ts';
import { MORE_TO_COME } from '../../runtime/flow/processing.ts';
import { Unwanted } from '../../runtime/flow/replayer.ts';
import { SentAhead } from '../shared/sent-ahead.ts';

export default define({
  kind: 'input',
  name: 'read_until',
  summary: 'Reads its child until a message passes a check, or none has come for a while.',
  details:
    'The message that ends it is delivered, with the metadata `bento_read_until: final`. What the child had read beyond it is not acknowledged, and so stays with its source. If the child keeps a position, the next run goes on from that message.',
  config: z
    .strictObject({
      input: childInput.describe('The child.'),
      check: optionalMapping.describe('Ends the input when it is true of the first message of a batch.'),
      idle_timeout: optionalDuration.describe('Ends the child when it has sent nothing for this long.'),
      restart_input: z
        .boolean()
        .default(false)
        .describe('Start the child again when it ends before the check has passed, once all that it sent is safe.'),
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
    const sentAhead = new SentAhead(context.positions(context.path, 'if any are kept'));
    /** What failed messages were read as, so that a replay is told from a message that came too late. */
    const nacked = new WeakSet<Identity>();
    let child = context.input(input);
    let closing: Promise<void> | undefined;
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

    const isAgain = ({ identity }: Message): boolean =>
      identity.nearest().some((read) => nacked.has(read) || read.origin.failAgain);

    function forward({ batches, progress, ack }: Transaction, emit: Emit): ReturnType<Emit> {
      const wanted: Batch[] = [];
      const unwanted: Batch[] = [];
      const isPiece = progress === MORE_TO_COME;
      const keepsPosition = !hasLeftRows && (isPiece || Boolean(progress?.positions.length));
      const passedOver: Message[] = [];
      const isNew = (message: Message): boolean => !sentAhead.take(message) || !passedOver.push(message);
      let last: Batch | undefined;
      for (const batch of keepsPosition && sentAhead.any ? batchesWhere(batches, isNew) : batches) {
        if (batch.some(isAgain)) wanted.push(batch);
        else if (isFinished) unwanted.push(batch);
        else if (wanted.push(batch) && (isFinished = isLast(batch))) last = batch;
      }
      // Once a row has been left behind, no position may pass it.
      hasLeftRows ||= unwanted.length > 0;
      if (keepsPosition && (hasLeftRows || isPiece)) sentAhead.note([...passedOver, ...wanted.flat()]);
      if (keepsPosition && (hasLeftRows || !isPiece)) sentAhead.endPage(hasLeftRows);
      const { positions = [], badRows = [] } = (hasLeftRows ? undefined : progress) ?? {};
      const own = keepsPosition && (hasLeftRows || passedOver.length > 0) ? [sentAhead.position()] : [];
      const final = last && markFinal(last[0]!);
      return emit({
        batches: wanted.map((batch) => (batch === last ? batch.with(0, final!) : batch)),
        progress: progress && { positions: [...positions, ...own], badRows },
        ack(failures) {
          const all = new Map(failAll(unwanted, new Unwanted('the input had finished')));
          for (const [message, error] of failures ?? []) {
            for (const read of message.identity.nearest()) nacked.add(read);
            all.set(message === final ? last![0]! : message, error);
          }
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
          await sentAhead.load();
          for (;;) {
            await readOnce(child, emit, signal);
            if (isFinished || !restart_input || signal.aborted) return;
            // Until its messages are safe, the child would find them at its source again.
            await context.ackWaits.during(untilAborted((closing = child.close()), signal));
            child = context.input(input);
            await backoff.wait(signal);
          }
        },
        async close() {
          await Promise.all([child.close(), closing]);
        },
      },
    };
  },
});

function markFinal(message: Message): Message {
  return message.withMetadata({ ...message.metadata, bento_read_until: 'final' });
}
