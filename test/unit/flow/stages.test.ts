import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { AckWaits } from '../../../internal/core/base/ack-waits.ts';
import type { Transaction } from '../../../internal/core/component/transaction.ts';
import { Message } from '../../../internal/core/message/message.ts';
import { Batcher } from '../../../internal/runtime/flow/batcher.ts';
import { chain } from '../../../internal/runtime/flow/chain.ts';
import { processing } from '../../../internal/runtime/flow/processing.ts';
import { ProgressOrder } from '../../../internal/runtime/flow/progress-order.ts';

const never = new AbortController().signal;
const context = { ackWaits: new AckWaits(), metrics: { counter: () => ({ add() {} }) } };
const values = (batches) => batches.flat().map((message) => message.value);
const tick = () => new Promise(setImmediate);

/** Transactions of numbered messages. Each one's position is its last number. */
const transactions = fc
  .array(fc.record({ sizes: fc.array(fc.integer({ min: 1, max: 4 }), { maxLength: 5 }), positioned: fc.boolean() }), {
    maxLength: 8,
  })
  .map((shapes) => {
    let last = 0;
    return shapes.map(({ sizes, positioned }) => ({
      batches: sizes.map((size) => Array.from({ length: size }, () => Message.ofValue(++last))),
      progress: positioned ? { positions: [{ source: 's', key: 'k', value: last }], badRows: [] } : undefined,
    }));
  });

/** Sends everything through a stage, fails the multiples of 3, and checks what any stage must keep to. */
async function check(inputs, makeStage, mayCut = false) {
  const emitted: Transaction[] = [];
  const failed = inputs.map(() => []);
  const stage = makeStage((transaction) => (emitted.push(transaction) % 2 === 0 ? tick() : undefined));
  for (const [at, input] of inputs.entries()) {
    await stage.send({
      ...input,
      ack: (failures) => failed[at].push([...(failures?.keys() ?? [])].map(({ value }) => value).sort((a, b) => a - b)),
    });
  }
  stage.drain?.();
  await stage.idle();

  expect(values(emitted.flatMap(({ batches }) => batches))).toEqual(values(inputs.flatMap(({ batches }) => batches)));
  for (const { batches, progress } of inputs.filter((input) => input.progress)) {
    const carrier = emitted.find((transaction) => transaction.progress?.positions.includes(progress.positions[0]));
    const carriers = mayCut
      ? emitted.slice(0, emitted.indexOf(carrier!) + 1).filter((each) => each.progress)
      : [carrier!];
    expect(values(carriers.flatMap((each) => each.batches))).toEqual(expect.arrayContaining(values(batches)));
  }
  for (const { batches, ack } of emitted.toReversed()) {
    const bad = batches.flat().filter((message) => Number(message.value) % 3 === 0);
    ack(bad.length === 0 ? undefined : new Map(bad.map((message) => [message, new Error('bad')])));
  }
  // A piece of a batch's results cannot tell that the rest of the batch had no part in it, so it blames more.
  const blamed = (bad) => (mayCut ? expect.arrayContaining(bad) : bad);
  expect(failed).toEqual(inputs.map(({ batches }) => [blamed(values(batches).filter((value) => value % 3 === 0))]));
}

it('a batcher keeps order, keeps a position with its rows, and acks each source once', async () => {
  const property = fc.property(transactions, fc.integer({ min: 1, max: 9 }), (inputs, count) =>
    check(inputs, (send) => new Batcher({ count, byte_size: 0 }, { send, idle: async () => {} }, context)),
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

it('so does processing, however its batches overtake each other', async () => {
  const property = fc.property(
    transactions,
    fc.iterator(fc.nat(3), { minLength: Infinity }),
    fc.integer({ min: 1, max: 4 }),
    (inputs, delays, threads) => {
      function process(batch) {
        const pieces = batch.map((message) => [message.withValue(message.value)]);
        const turns = delays.next().value;
        return turns === 0
          ? pieces
          : Array.from({ length: turns })
              .reduce((wait) => wait.then(tick), Promise.resolve())
              .then(() => pieces);
      }
      return check(inputs, (emit) =>
        processing({ process }, { open() {}, stopped: never }, emit, { least: 1, most: threads }),
      );
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 300 });
});

it('results that are too large to hold leave early, in order, and ahead of their position', async () => {
  const steps = fc.iterator(fc.record({ megabytes: fc.constantFrom(0, 0, 20, 40), waits: fc.boolean() }), {
    minLength: Infinity,
  });
  const property = fc.property(transactions, steps, fc.integer({ min: 1, max: 4 }), (inputs, next, threads) => {
    const split = { process: (batch) => batch.map((message) => [message]) };
    function inflate([message]) {
      const { megabytes, waits } = next.next().value;
      const made = [[message.keepingAlive(megabytes * 1e6)]];
      return waits ? tick().then(() => made) : made;
    }
    const processor = chain([split, { process: inflate }, split, { process: inflate }]);
    const concurrency = { least: threads, most: 8 };
    return check(inputs, (emit) => processing(processor, { open() {}, stopped: never }, emit, concurrency), true);
  });
  await fc.assert(property, { seed: 4, numRuns: 300 });
});

it.each([
  [100, 256],
  [10e6, 4],
])('look-ups with answers of %d bytes run %d at a time', async (bytes, atOnce) => {
  let [running, most] = [0, 0];
  async function process([message]) {
    most = Math.max(most, ++running);
    await tick();
    running--;
    return [[message.keepingAlive(bytes)]];
  }
  const stage = processing({ process }, { open() {}, stopped: never }, () => {}, { least: 2, most: 256 });
  await stage.send({ batches: Array.from({ length: 2000 }, () => [Message.of('')]), ack() {} });
  await stage.idle();
  expect(most).toBe(atOnce);
});

it('a position never passes a message that has not been delivered', async () => {
  const property = fc.property(transactions, fc.iterator(fc.nat(), { minLength: Infinity }), async (inputs, picks) => {
    const [waiting, delivered, committed] = [[], new Set(), []];
    const commit = async ({ positions }) =>
      void committed.push(...positions.map(({ value }) => [value, new Set(delivered)]));
    const order = new ProgressOrder({ commit }, (transaction) => void waiting.push(transaction), never, new AckWaits());
    for (const input of inputs) await order.send({ ...input, ack() {} });
    while (waiting.length > 0) {
      const [{ batches, ack }] = waiting.splice(picks.next().value % waiting.length, 1);
      for (const value of values(batches)) delivered.add(value);
      ack();
    }
    expect(committed.map(([value]) => value)).toEqual(
      inputs.flatMap(({ progress }) => progress?.positions[0].value ?? []),
    );
    for (const [value, then] of committed) for (let row = 1; row <= value; row++) expect(then.has(row)).toBe(true);
  });
  await fc.assert(property, { seed: 3, numRuns: 300 });
});
