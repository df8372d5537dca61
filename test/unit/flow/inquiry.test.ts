import { expect, test } from 'vitest';
import { Objection } from '../../../internal/core/base/errors.ts';
import { Message } from '../../../internal/core/message/message.ts';
import { Inquiry } from '../../../internal/runtime/flow/inquiry.ts';
import { WriteQueue } from '../../../internal/runtime/flow/write-queue.ts';

test('a repair that comes just before the accepted row is rehearsed convicts no row', async () => {
  const [accepted, waiting] = [Message.of('accepted'), Message.of('waiting')];
  const queue = new WriteQueue();
  queue.push([[waiting]], () => {}, Infinity);
  const outcomes: string[] = [];
  const inquiry = new Inquiry(queue, new AbortController().signal, {
    write: async () => undefined,
    rehearsal: async () => async () => undefined,
    delivered: () => outcomes.push('delivered'),
    refused: async () => void outcomes.push('refused'),
    supply: () => 'flowing',
  });
  inquiry.accepted = accepted;
  await inquiry.run(new Map([[waiting, new Objection('closed', 'P0001')]]), 0);
  expect(outcomes).toEqual(['delivered']);
});
