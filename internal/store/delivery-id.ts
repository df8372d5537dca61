/**
 * Names a message behind a SQLite buffer, for a destination that drops repeats. Nothing here runs unless an output asks.
 *
 * The name is the message's row, its place in that row, and its place among the pieces at each step that made several
 * from one. Where two messages would share a name, they get different ones: a repeat is better than a loss.
 */
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { Message, type Batch, type StoredRow } from '../message/message.ts';

interface Named {
  readonly places: ReadonlyMap<Message, number>;
  /** The differing messages that have asked for each name. */
  readonly holders: Map<string, Message[]>;
}

/** An entry lasts as long as its row is in flight. */
const namedByRow = new WeakMap<StoredRow, Named>();

/**
 * An id that is the same on every attempt, also after a restart. It differs between messages, between buffers, and
 * after a backup is restored. Undefined for a message that did not come out of a SQLite buffer.
 *
 * `output` is the asking component's `name`, since two outputs may send one message to one stream, and mean both.
 * `mayBeMerged` adds the payload: after a restart, the same first message may be merged with other ones.
 */
export function deliveryId(message: Message, output: string, mayBeMerged: boolean = false): string | undefined {
  const lineage = lineageOf(message);
  if (lineage === undefined) return undefined;
  const name = `${lineage.name}-${encodeURIComponent(output)}${mayBeMerged ? `-${digestOf(message.bytes)}` : ''}`;
  const { holders } = namedIn(lineage.row);
  const earlier = holders.get(name) ?? [];
  holders.set(name, earlier);
  let rank = earlier.findIndex((holder) => isSame(holder, message));
  if (rank < 0) rank = earlier.push(message) - 1;
  return rank === 0 ? name : `${name}#${rank}`;
}

function lineageOf(message: Message): { row: StoredRow; name: string } | undefined {
  let pieces = '';
  for (let step = message; ;) {
    const { origin, archive, piece } = step;
    if (piece !== undefined) pieces = `.${piece}${pieces}`;
    if (origin instanceof Message) {
      const archivedHere = archive !== undefined && !archive.stored && archive.members !== origin.archive?.members;
      if (archivedHere) return lineageOfArchive(archive.members, pieces);
      step = origin;
    } else if (origin !== undefined && 'writer' in origin) {
      return { row: origin, name: `${origin.writer}-${origin.id}-${namedIn(origin).places.get(step)}${pieces}` };
    } else return undefined;
  }
}

/** After a restart the same first message may be archived with others, so all of them make the name. */
function lineageOfArchive(members: Batch, pieces: string): ReturnType<typeof lineageOf> {
  const lineages = members.map(lineageOf);
  if (lineages.includes(undefined)) return undefined;
  return { row: lineages[0]!.row, name: `${digestOf(lineages.map((lineage) => lineage!.name).join())}${pieces}` };
}

function digestOf(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex').slice(0, 32);
}

function namedIn(row: StoredRow): Named {
  let named = namedByRow.get(row);
  if (named === undefined) {
    named = { places: new Map(row.batch.map((message, place) => [message, place])), holders: new Map() };
    namedByRow.set(row, named);
  }
  return named;
}

function isSame(left: Message, right: Message): boolean {
  return left === right || (isDeepStrictEqual(left.metadata, right.metadata) && left.bytes.equals(right.bytes));
}
