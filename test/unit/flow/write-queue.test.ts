import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Message } from '../../../internal/core/message/message.ts';
import { WriteSize } from '../../../internal/runtime/engine/write-size.ts';
import { ackEach } from '../../../internal/runtime/flow/ack-join.ts';
import { WriteQueue } from '../../../internal/runtime/flow/write-queue.ts';

const sizes = fc.array(fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 5 }), { maxLength: 6 });
const steps = fc.array(fc.tuple(fc.constantFrom('deliver', 'halve', 'fail some', 'extract'), fc.nat(2000)));

test('however it is cut and put back, the queue keeps its order, and acknowledges a transaction when all of it is done', async () => {
  await fc.assert(
    fc.property(sizes, steps, (shapes, actions) => {
      const queue = new WriteQueue();
      const transactions = shapes.map((shape) =>
        shape.map((size) => Array.from({ length: size }, () => Message.of('x'))),
      );
      const acks = transactions.map(() => vi.fn());
      transactions.forEach((batches, at) => queue.push(batches, acks[at]!, 3));
      let waiting = transactions.flat(2);

      for (const [action, number] of [...actions, ...waiting.map(() => ['deliver', 0] as const)]) {
        if (queue.isEmpty) break;
        const chosen = waiting[number % waiting.length]!;
        const group = action === 'extract' ? queue.extract([chosen]) : queue.take(number, 3);
        const taken = group.flatMap(({ batches }) => batches.flat());
        const again =
          action === 'halve' ? taken : action === 'fail some' ? taken.filter((_, at) => (number >> at) & 1) : [];
        if (action === 'halve' && taken.length > 1) queue.putBackInHalves(group);
        else if (again.length > 0) queue.putBack(group, new Map(again.map((message) => [message, new Error('again')])));
        else ackEach(group, undefined);

        waiting = waiting.filter((message) => again.includes(message) || !taken.includes(message));
        expect([...queue.messages()].map((message) => waiting.indexOf(message))).toEqual(waiting.map((_, at) => at));
        const isDone = transactions.map((batches) => !batches.flat().some((message) => waiting.includes(message)));
        expect(acks.map((ack) => ack.mock.calls.length)).toEqual(isDone.map(Number));
      }
      expect(waiting).toEqual([]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

/** The sizes of writes one after another, each of which takes `msFor` its bytes. */
function sizesOver(size: WriteSize, msFor: (bytes: number) => number) {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  const all = Array.from({ length: 40 }, () => {
    const bytes = Math.min(size.room, 8e6);
    const ended = size.begin(bytes);
    now += msFor(bytes);
    ended(true);
    return bytes;
  });
  clock.mockRestore();
  return all;
}

test('writes follow the rate of the link, down and up again', () => {
  const size = new WriteSize();
  const fast = (bytes: number) => 1 + bytes / 100_000;
  expect(sizesOver(size, fast)[3]).toBe(8e6);
  const [, second, ...later] = sizesOver(size, (bytes) => 600 + bytes / 20);
  for (const bytes of [second!, ...later]) expect(bytes / 20_000).toSatisfy((seconds) => seconds > 5 && seconds < 9);
  expect(sizesOver(size, fast)[3]).toBe(8e6);
});

test('writes do not stay small for a server that is slow whatever their size', () => {
  const size = new WriteSize();
  sizesOver(size, () => 1);
  sizesOver(size, () => 30_000);
  expect(sizesOver(size, () => 30_000).at(-1)).toBe(8e6);
});
