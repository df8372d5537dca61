import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import type { Transaction } from '../../../internal/core/component/transaction.ts';
import { Message } from '../../../internal/core/message/message.ts';
import { openQueue } from '../../support/store.ts';
import { workspace } from '../../support/tiffin.ts';

const position = fc.record({ key: fc.constantFrom('a', 'b', 'a\0b'), value: fc.option(fc.nat(), { nil: undefined }) });
const write = fc.record({
  sizes: fc.array(fc.integer({ min: 1, max: 4 }), { maxLength: 70, size: 'medium' }),
  // Large rows overflow what the queue remembers, so that it reads from the file too.
  padding: fc.constantFrom(0, 0, 0, 100, 20_000),
  positions: fc.array(position, { maxLength: 3 }),
  badRows: fc.nat(1),
});
const action = fc.oneof(
  { weight: 5, arbitrary: fc.record({ writes: fc.array(write, { minLength: 1, maxLength: 3 }) }) },
  { weight: 6, arbitrary: fc.record({ ack: fc.nat() }) },
  { weight: 3, arbitrary: fc.record({ nack: fc.nat(), every: fc.integer({ min: 1, max: 5 }) }) },
  { weight: 1, arbitrary: fc.record({ pause: fc.boolean() }) },
  { weight: 1, arbitrary: fc.constant({ reopen: true }) },
);

const numberOf = (message: Message) => (message.value as { n: number }).n;
const soon = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 1 });

test('the queue agrees with a list, through writes, acks, nacks and reopening', { timeout: 300_000 }, async () => {
  await fc.assert(
    fc.property(fc.array(action, { minLength: 30, maxLength: 50 }), async (actions) => {
      const path = workspace().path('buffer.db');
      // The model: the batches that are stored, each with those of its messages that this run has yet to deliver.
      let rows: { all: number[]; left: Set<number> }[] = [];
      const positions = new Map<string, number>();
      let [deadLetters, next] = [0, 0];

      let [expected, offered]: number[][][] = [[], []];
      let inFlight: Transaction[] = [];
      let resume: (() => void) | undefined;
      let pressure: Promise<void> | undefined;

      async function start() {
        const opened = await openQueue(path);
        for (const row of rows) row.left = new Set(row.all);
        [expected, offered, inFlight] = [rows.map((row) => row.all), [], []];
        const seen = new Set<Message>();
        void opened.run((transaction) => {
          inFlight.push(transaction);
          for (const batch of transaction.batches) {
            if (!seen.has(batch[0]!)) offered.push(batch.map(numberOf));
            for (const message of batch) seen.add(message);
          }
          return pressure;
        });
        return opened;
      }

      // A row leaves once the transaction that held the last of its messages is acknowledged whole, or at once if
      // none of its messages failed the first time.
      const retried = new Map<Message, Message[]>();
      function answer(index: number, fails: (message: Message) => boolean) {
        if (inFlight.length === 0) return;
        const [{ batches, ack }] = inFlight.splice(index % inFlight.length, 1) as [Transaction];
        const messages = batches.flat();
        const failed = messages.filter(fails);
        const group = retried.get(messages[0]!);
        if (group === undefined) for (const message of failed) retried.set(message, failed);
        const done = group ? (failed.length === 0 ? group : []) : messages.filter((message) => !fails(message));
        const numbers = new Set(done.map(numberOf));
        for (const row of rows) for (const number of row.left) if (numbers.has(number)) row.left.delete(number);
        rows = rows.filter((row) => row.left.size > 0);
        ack(failed.length === 0 ? undefined : new Map(failed.map((message) => [message, new Error('nack')])));
      }

      let store = await start();
      for (const [at, step] of actions.entries()) {
        if ('writes' in step) {
          const writing = step.writes.map((each) => {
            const batches = each.sizes.map((size) => Array.from({ length: size }, () => next++));
            rows.push(...batches.map((all) => ({ all, left: new Set(all) })));
            expected.push(...batches);
            deadLetters += each.badRows;
            for (const { key, value } of each.positions) {
              if (value === undefined) positions.delete(key);
              else positions.set(key, value);
            }
            const badRow = { batch: [Message.of('bad')], reason: 'bad', stage: 'input', component: 'in' } as const;
            return store.write(
              batches.map((batch) => batch.map((n) => Message.ofValue({ n, padding: 'x'.repeat(each.padding) }))),
              {
                positions: each.positions.map((change) => ({ source: 'in', ...change })),
                badRows: each.badRows ? [badRow] : [],
              },
            );
          });
          await Promise.all(writing);
        } else if ('ack' in step) answer(step.ack, () => false);
        else if ('nack' in step) answer(step.nack, (message) => numberOf(message) % step.every === 0);
        else if ('pause' in step) {
          resume?.();
          pressure = step.pause ? new Promise((resolve) => (resume = resolve)) : undefined;
        } else {
          await store.close();
          store = await start();
        }
        expect(offered).toEqual(expected.slice(0, offered.length));
        expect(await store.queue.store.positions('in')).toEqual(positions);
        const messages = rows.flatMap((row) => row.all).length;
        // A page that is partly done is trimmed only after a while.
        if (at % 5 === 0) await soon(() => expect(store.state()).toMatchObject({ messages, deadLetters }));
      }

      resume?.();
      pressure = undefined;
      await soon(() => {
        while (inFlight.length > 0) answer(0, () => false);
        expect(store.state()).toMatchObject({ messages: 0, bytes: 0 });
      });
      expect(offered).toEqual(expected);
      expect(rows).toEqual([]);
      await store.close();
    }),
    { seed: 2, numRuns: Number(process.env.TIFFIN_MODEL_RUNS ?? 4), endOnFailure: true },
  );
});
