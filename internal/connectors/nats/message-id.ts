import { isDeepStrictEqual } from 'node:util';
import type { Identity } from '../../core/message/identity.ts';
import type { Message } from '../../core/message/message.ts';

/** For each message as it was read, while it is in flight: the differing messages that have asked for each id. */
const holders = new WeakMap<Identity, Map<string, Message[]>>();

/**
 * The id by which a stream drops repeats, if the message has a name. `output` is the asking component's `name`, since
 * two outputs may send one message to one stream, and mean both. So may two branches that end in the same output, so
 * messages that differ never share an id.
 */
export function messageId(message: Message, output: string): string | undefined {
  const { identity } = message;
  const { name } = identity;
  if (name === undefined) return undefined;
  const id = `${name}-${encodeURIComponent(output)}`;
  const read = identity.nearest()[0]!;
  const byId = holders.get(read) ?? new Map<string, Message[]>();
  const earlier = byId.get(id) ?? [];
  holders.set(read, byId.set(id, earlier));
  let rank = earlier.findIndex((holder) => isSame(holder, message));
  if (rank < 0) rank = earlier.push(message) - 1;
  return rank === 0 ? id : `${id}#${rank}`;
}

function isSame(left: Message, right: Message): boolean {
  return left === right || (isDeepStrictEqual(left.metadata, right.metadata) && left.bytes.equals(right.bytes));
}
