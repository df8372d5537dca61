/** Names a message by where its store keeps it, which is the same whenever that store offers it again. */
import { hash } from 'node:crypto';
import type { Identity } from './identity.ts';
import type { Message } from './message.ts';

/** Within its page. Neighbouring rows, and neighbouring pieces of one, have the same `group` and numbers in a run. */
export interface SeatName {
  readonly group: string;
  readonly number: number;
}

export function seatName({ parents, place, seat }: Identity): SeatName {
  if (parents.length === 0) return { group: '', number: seat };
  if (parents.length > 1) {
    const members = parents.map((parent) => `${parent.origin.page?.stamp} ${seatText(parent)}`);
    return { group: `+${hash('sha256', members.join()).slice(0, 24)}`, number: 0 };
  }
  const parent = seatText(parents[0]!);
  return typeof place === 'number'
    ? { group: `${parent}.`, number: place }
    : { group: `${parent}.${place}:`, number: 0 };
}

export function seatText(identity: Identity): string {
  const { group, number } = seatName(identity);
  return group + number;
}

/** Empty for a value that JSON cannot hold. */
export function contentHash(message: Message): string {
  try {
    return hash('sha256', message.bytes).slice(0, 16);
  } catch {
    return '';
  }
}
