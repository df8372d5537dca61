import { copyFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import unarchive from '../../../internal/builtin/processors/unarchive.ts';
import { messageId } from '../../../internal/connectors/nats/message-id.ts';
import type { Context } from '../../../internal/core/component/context.ts';
import { Message, type Batch } from '../../../internal/core/message/message.ts';
import { openQueue } from '../../support/store.ts';
import { workspace } from '../../support/tiffin.ts';

const ids = (messages: Batch) => messages.map((message) => messageId(message, 'out'));
const splitter = unarchive.create(unarchive.config.parse({ format: 'json_array' }), {} as Context);
const pieces = (messages: Batch) => (splitter.process(messages, new AbortController().signal) as Batch[]).flat();
const twins = () => [Message.of('[1,1]'), Message.of('[1,1]')];

/** Adds these batches, and returns all that is stored without acknowledging any of it. */
async function offered(path: string, batches: Batch[] = []) {
  const store = await openQueue(path);
  const messages: Message[] = [];
  await store.write(batches);
  store.queue.end();
  await store.run((transaction) => void messages.push(...transaction.batches.flat()));
  await store.close();
  return messages;
}

test('ids differ between equal messages and their pieces, and survive a restart, a mapping and a filter', async () => {
  const path = workspace().path('buffer.db');
  const fromMemory = pieces(await offered(path, [twins(), twins()]));
  expect(new Set(ids(fromMemory)).size).toBe(8);
  expect(ids(fromMemory)).toEqual(ids(fromMemory));

  const odd = (_: unknown, index: number) => index % 2 === 1;
  const remapped = pieces(await offered(path)).map((message) => message.withValue(Math.random()));
  expect(ids(remapped.filter(odd))).toEqual(ids(fromMemory).filter(odd));
  expect(messageId(fromMemory[0]!, 'other')).not.toBe(messageId(fromMemory[0]!, 'out'));
  expect(messageId(Message.of('never stored'), 'out')).toBeUndefined();
});

test('ids differ between buffers, and after a copy of the file is restored', async () => {
  const { path } = workspace();
  await offered(path('a.db'));
  copyFileSync(path('a.db'), path('restored.db'));
  const all = await Promise.all(['a.db', 'restored.db', 'b.db'].map((name) => offered(path(name), [twins()])));
  expect(new Set(ids(all.flat())).size).toBe(6);
});

test('an archive made behind the buffer is named for all its members, and unnumbered pieces still differ', async () => {
  const messages = await offered(workspace().path('buffer.db'), [twins(), twins()]);
  const archive = (count: number) => messages[0]!.withPayload('joined').mergedWith(messages.slice(0, count));
  const [two, twoAgain, three] = ids([archive(2), archive(2).withPayload('joined'), archive(3)]);
  expect([twoAgain === two, three === two]).toEqual([true, false]);

  const [a, b, aAgain] = ids(['a', 'b', 'a'].map((text) => messages[3]!.withPayload(text)));
  expect([aAgain === a, b === a]).toEqual([true, false]);
});
