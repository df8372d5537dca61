/**
 * Popping an item would lose it in a crash, so items are borrowed instead. Each fetch moves some to a list of their own,
 * a loan, and enters that in a sorted set under the time when it lapses. A loan is deleted once its items are safe. Any
 * consumer puts a lapsed one back where it came from.
 */
import { randomUUID } from 'node:crypto';
import { sleep, untilAborted } from '../../core/base/clock.ts';
import { Notifier } from '../../core/base/notifier.ts';
import { Message, weighBatch } from '../../core/message/message.ts';
import { FETCH_BYTES, FetchSize } from '../broker/inbox.ts';
import { wasCutShort } from '../broker/input.ts';
import type { RedisClient } from './connection.ts';
import { isOutOfMemory, type Borrower } from './reader.ts';

export interface ListItem {
  readonly message: Message;
  readonly loan: Loan;
}

interface Loan {
  readonly key: string;
  readonly unsettled: Set<ListItem>;
  mustReturn: boolean;
}

export interface ListSettings {
  readonly key: string;
  readonly command: 'blpop' | 'brpop';
  readonly max_in_flight: number;
  readonly claim_after: number;
}

const NOW = `local time = redis.call('TIME') local now = time[1] * 1000 + math.floor(time[2] / 1000)`;

/** It finds nothing. A script that has begun to write may go on when Redis is out of memory, when draining matters most. */
const BEGIN_WRITING = `redis.call('ZREM', KEYS[2], '')`;

/** The items may be far larger than the last were. A script that fails is not undone, so they leave the list last. */
const BORROW = `${NOW}
local count, fromLeft = tonumber(ARGV[2]), ARGV[1] == 'LEFT'
local function nearest(n) return redis.call('LRANGE', KEYS[1], fromLeft and 0 or -n, fromLeft and n - 1 or -1) end
local items, bytes = nearest(count), 0
if #items == 0 then return items end
for i = 1, #items - 1 do
  bytes = bytes + #items[fromLeft and i or #items + 1 - i]
  if bytes >= ${FETCH_BYTES} then items = nearest(i) break end
end
${BEGIN_WRITING}
redis.call('ZADD', KEYS[2], now + ARGV[3], KEYS[3])
redis.call('RPUSH', KEYS[3], unpack(items))
redis.call('LTRIM', KEYS[1], fromLeft and #items or 0, fromLeft and -1 or -#items - 1)
return items`;

const RENEW = `${NOW} ${BEGIN_WRITING}
for i = 2, #ARGV do redis.call('ZADD', KEYS[2], 'XX', now + ARGV[1], ARGV[i]) end`;

/** Newest first, so that putting each back at the near end restores their order. */
const LAPSED = `${NOW}
return redis.call('ZREVRANGEBYSCORE', KEYS[1], now, '-inf')`;

const GIVE_BACK = `${BEGIN_WRITING}
while redis.call('LMOVE', KEYS[3], KEYS[1], ARGV[1] == 'LEFT' and 'RIGHT' or 'LEFT', ARGV[1]) do end
redis.call('ZREM', KEYS[2], KEYS[3])`;

const DISCHARGE = `redis.call('DEL', KEYS[3]) redis.call('ZREM', KEYS[2], KEYS[3])`;

/** While nothing can wait for an item, the list is looked at this often. */
const POLL_MS = 1_000;

/** `arriving` has the loans that were asked for and have not come. Like `held`, it outlives a connection. */
export async function borrowFromList(
  settings: ListSettings,
  stopping: AbortSignal,
  client: RedisClient,
  held: ReadonlySet<ListItem>,
  arriving: Set<string>,
): Promise<Borrower<ListItem>> {
  const { key } = settings;
  const end = settings.command === 'blpop' ? 'LEFT' : 'RIGHT';
  const leaseMs = Math.ceil(settings.claim_after);
  // In a cluster, the braces put these keys on the node that has the list.
  const ledger = `${client.isCluster && !/\{.+\}/.test(key) ? `{${key}}` : key}:tiffin:loans`;
  const size = new FetchSize();
  const settled = new Notifier();
  const room = (): number => (settings.max_in_flight || Infinity) - held.size;

  function run(script: string, loan: string, ...args: (string | number)[]): Promise<unknown> {
    return client.callBuffer('EVAL', [script, 3, key, ledger, loan, ...args]);
  }

  // Left to lapse, these would come after later items.
  for (const loan of arriving) await run(GIVE_BACK, loan, end);
  arriving.clear();
  /** Whether the last wait found the list empty. Asking again would only cost traffic. */
  let isEmpty = false;

  async function waitForItem(waiter: RedisClient, ms: number): Promise<void> {
    try {
      // Moving an item to where it already is waits for one without taking it.
      isEmpty = (await waiter.callBuffer('BLMOVE', [key, key, end, end, ms / 1000])) === null;
    } catch (error) {
      if (!isOutOfMemory(error)) throw error;
      await sleep(Math.min(ms, POLL_MS), stopping);
    }
  }

  return {
    async take() {
      if (room() <= 0 || isEmpty) return [];
      const loan: Loan = { key: `${ledger}:${randomUUID()}`, unsettled: new Set(), mustReturn: false };
      const began = performance.now();
      arriving.add(loan.key);
      const payloads = (await run(BORROW, loan.key, end, Math.min(size.count, room()), leaseMs)) as Buffer[];
      arriving.delete(loan.key);
      const messages = (end === 'LEFT' ? payloads : payloads.reverse()).map((payload) => Message.of(payload));
      size.received(messages.length, weighBatch(messages), began);
      for (const message of messages) loan.unsettled.add({ message, loan });
      return [...loan.unsettled];
    },

    async wait(waiter, ms) {
      isEmpty = false;
      if (room() <= 0) await untilAborted(untilAborted(settled.next(), stopping), AbortSignal.timeout(ms));
      else await waitForItem(waiter, ms);
      return [];
    },

    async reclaim() {
      for (const loan of (await client.call('EVAL', [LAPSED, 1, ledger])) as string[]) await run(GIVE_BACK, loan, end);
    },

    async renew(items) {
      const loans = new Set([...items.map(({ loan }) => loan.key), ...arriving]);
      if (loans.size > 0) await client.call('EVAL', [RENEW, 2, key, ledger, leaseMs, ...loans]);
    },

    settle(page, failures) {
      for (const item of page) {
        item.loan.unsettled.delete(item);
        if (wasCutShort(failures?.get(item.message), stopping)) item.loan.mustReturn = true;
      }
      settled.notify();
      const finished = [...new Set(page.map(({ loan }) => loan))].filter((loan) => loan.unsettled.size === 0);
      return Promise.all(finished.map((loan) => run(loan.mustReturn ? GIVE_BACK : DISCHARGE, loan.key, end)));
    },
  };
}
