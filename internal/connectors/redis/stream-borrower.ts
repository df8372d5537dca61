import type { Logger } from '../../core/component/context.ts';
import { Message } from '../../core/message/message.ts';
import { setField, type Value } from '../../core/message/value.ts';
import { textOrBytes } from '../../runtime/net/metadata-text.ts';
import { FetchSize } from '../broker/inbox.ts';
import type { RedisClient } from './connection.ts';
import { isOutOfMemory, type Borrower } from './reader.ts';

export interface StreamEntry {
  readonly message: Message;
  readonly stream: string;
  readonly id: string;
}

export interface GroupSettings {
  readonly streams: readonly string[];
  readonly consumer_group: string;
  readonly client_id: string;
  readonly body_key: string;
  readonly create_streams: boolean;
  readonly start_from_oldest: boolean;
  readonly limit?: number | undefined;
  readonly claim_after: number;
}

/** The fields are null for an entry that was trimmed away while it was pending. */
type RawEntry = readonly [id: Buffer, fields: readonly Buffer[] | null] | null;
/** Redis 7 lists the trimmed ids apart. */
type ClaimReply = readonly [next: Buffer, entries: readonly RawEntry[], trimmed?: readonly Buffer[]];
type ReadReply = readonly (readonly [stream: Buffer, entries: readonly RawEntry[]])[] | null;

export async function borrowFromStreams(
  settings: GroupSettings,
  client: RedisClient,
  held: ReadonlySet<StreamEntry>,
  log: Logger,
): Promise<Borrower<StreamEntry>> {
  const { streams, consumer_group: group, client_id: consumer } = settings;
  for (const stream of streams) await createGroup(settings, client, stream);
  const size = new FetchSize(settings.limit || undefined);
  /** For each stream, how far we have read what this consumer was given before, and what others have abandoned. */
  const ownBacklog = new Map(streams.map((stream) => [stream, '0']));
  const abandoned = new Map<string, string>();
  const heldAtConnect = new Set([...held].map(({ stream, id }) => `${id} ${stream}`));

  let askedAt = 0;

  function reportTrimmed(stream: string, count: number): void {
    if (count > 0)
      log.limited.error(
        `entries were removed from ${stream} before they were acknowledged, so up to ${count} may be lost`,
      );
  }

  function toEntries(stream: string, raw: readonly RawEntry[]): StreamEntry[] {
    const entries: StreamEntry[] = [];
    const trimmed: string[] = [];
    let bytes = 0;
    for (const item of raw) {
      if (item === null) continue;
      const id = item[0].toString();
      if (item[1] === null) trimmed.push(id);
      else {
        const message = toMessage(id, item[1], settings.body_key);
        bytes += message.weight;
        entries.push({ message, stream, id });
      }
    }
    size.received(entries.length, bytes, askedAt);
    reportTrimmed(stream, raw.length - entries.length);
    // A failure here shows in the next command too.
    if (trimmed.length > 0) client.xack(stream, group, ...trimmed).catch(() => {});
    return entries;
  }

  function read(from: RedisClient, options: (string | number)[]): Promise<ReadReply> {
    askedAt = performance.now();
    return from.callBuffer('XREADGROUP', [
      'GROUP',
      group,
      consumer,
      'COUNT',
      size.count,
      ...options,
    ]) as Promise<ReadReply>;
  }

  async function readNew(from: RedisClient, blocking: (string | number)[]): Promise<StreamEntry[]> {
    const reply = await read(from, [...blocking, 'STREAMS', ...streams, ...streams.map(() => '>')]);
    return (reply ?? []).flatMap(([stream, raw]) => toEntries(stream.toString(), raw));
  }

  async function readBacklog(stream: string, after: string): Promise<StreamEntry[]> {
    const raw = (await read(client, ['STREAMS', stream, after]))?.[0]?.[1] ?? [];
    if (raw.length === 0) ownBacklog.delete(stream);
    else ownBacklog.set(stream, raw.at(-1)![0].toString());
    return toEntries(stream, raw).filter(({ id }) => !heldAtConnect.has(`${id} ${stream}`));
  }

  async function claim(stream: string, from: string): Promise<StreamEntry[]> {
    const args = [stream, group, consumer, Math.ceil(settings.claim_after), from, 'COUNT', size.count];
    askedAt = performance.now();
    const [next, raw, trimmed = []] = (await client.callBuffer('XAUTOCLAIM', args)) as ClaimReply;
    reportTrimmed(stream, trimmed.length);
    if (next.toString() === '0-0') abandoned.delete(stream);
    else abandoned.set(stream, next.toString());
    return toEntries(stream, raw);
  }

  return {
    async take() {
      for (const [cursors, next] of [
        [ownBacklog, readBacklog],
        [abandoned, claim],
      ] as const) {
        while (cursors.size > 0) {
          const [stream, cursor] = cursors.entries().next().value!;
          const entries = await next(stream, cursor);
          if (entries.length > 0) return entries;
        }
      }
      return readNew(client, []);
    },
    wait: (waiter, ms) => readNew(waiter, ['BLOCK', ms]),
    reclaim() {
      for (const stream of streams) if (!abandoned.has(stream)) abandoned.set(stream, '0-0');
    },
    renew: (entries) =>
      forEachStream(entries, (stream, ids) => client.call('XCLAIM', [stream, group, consumer, 0, ...ids, 'JUSTID'])),
    // An entry that failed stays pending, and is claimed once its lease has lapsed.
    settle: (page, failures) =>
      forEachStream(
        failures === undefined ? page : page.filter(({ message }) => !failures.has(message)),
        (stream, ids) => client.call('XACK', [stream, group, ...ids]),
      ),
  };
}

/** The XACK finds nothing, but a script that has begun to write may go on when Redis is out of memory. */
const CREATE_WHEN_FULL = `redis.call('XACK', KEYS[1], ARGV[1], '0-0')
return redis.call('XGROUP', 'CREATE', KEYS[1], unpack(ARGV))`;

async function createGroup(settings: GroupSettings, client: RedisClient, stream: string): Promise<void> {
  const { consumer_group: group } = settings;
  const args = [group, settings.start_from_oldest ? '0' : '$', ...(settings.create_streams ? ['MKSTREAM'] : [])];
  try {
    await client.call('XGROUP', ['CREATE', stream, ...args]).catch(async (error: unknown) => {
      if (!isOutOfMemory(error)) throw error;
      // A full server says so even of a group that exists, and this user may not be one that runs scripts.
      await client.xpending(stream, group).catch(() => client.call('EVAL', [CREATE_WHEN_FULL, 1, stream, ...args]));
    });
  } catch (error) {
    if (!String(error).includes('BUSYGROUP')) throw error;
  }
}

function toMessage(id: string, fields: readonly Buffer[], bodyKey: string): Message {
  const metadata: Record<string, Value> = { redis_stream: id };
  let body: Buffer | undefined;
  for (let index = 0; index < fields.length; index += 2) {
    const [name, value] = [fields[index]!.toString(), fields[index + 1]!];
    if (name === bodyKey) body = value;
    else setField(metadata, name, textOrBytes(value));
  }
  return body ? Message.of(body, metadata) : Message.of('', metadata).withError(`the entry has no field "${bodyKey}"`);
}

function forEachStream(
  entries: readonly StreamEntry[],
  send: (stream: string, ids: string[]) => Promise<unknown>,
): Promise<unknown> {
  const ids = new Map<string, string[]>();
  for (const { stream, id } of entries) {
    if (!ids.has(stream)) ids.set(stream, []);
    ids.get(stream)!.push(id);
  }
  return Promise.all([...ids].map(([stream, list]) => send(stream, list)));
}
