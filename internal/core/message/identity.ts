/**
 * Where a message came from, and which piece or merger it is. A message that is made from one other, by a mapping for
 * example, shares that one's identity. So a failure or an answer finds its way back, and a destination that drops
 * repeats can be told the same name on every attempt.
 */
import { hash } from 'node:crypto';
import type { Columns } from './columns.ts';
import type { Batch, Metadata } from './message.ts';

/** Whoever waits for an answer to a message, such as the client of an HTTP request. */
export interface Requester {
  respond(batch: Batch): void;
}

/** Secrets that came with a request. A mapping can read one by name, as it does metadata, but nothing sends it on unasked. */
export interface Credentials {
  readonly all: Metadata;
  /** Those that the config reads behind a store, which alone are stored. */
  readonly stored: Metadata | undefined;
}

/** A page of a queue or a dead letter, which its store offers again after a crash. */
export interface KeptPage {
  /** Negative for a dead letter. */
  readonly id: number;
  /** Tells it from the page that a copy of the file has under the same id. */
  readonly stamp: string;
  /** Whether it has left the store for good. */
  readonly isGone: boolean;
}

/** What the messages of one read have in common: a file, a stored page, a request. */
export interface Origin {
  /** With a message's place after it, this tells it from every other, and is the same after a restart. */
  readonly name?: string | undefined;
  /** Of the table that they were read from. A processor may have changed them since. */
  readonly columns?: Columns | undefined;
  /** Where a store keeps them, if it gives them seats. */
  readonly page?: KeptPage;
  readonly requester?: Requester;
  readonly credentials?: Credentials | undefined;
  /** For a dead letter that is being replayed: notes that it has failed again. False once it is a letter no more. */
  readonly failAgain?: (reason: string) => boolean;
}

const NOWHERE: Origin = {};
const NO_PARENTS: readonly Identity[] = [];

export class Identity {
  private constructor(
    /** For a piece or a merger, that of its first parent. */
    readonly origin: Origin,
    /** Its place in its origin, or among the pieces of its parent. */
    readonly place: number | string,
    /** None for a message as it was read, one for a piece, and several for a merger. */
    readonly parents: readonly Identity[],
    /** For a message as it was stored: its number in `origin.page`, which it keeps when others leave that page. */
    readonly seat: number = 0,
  ) {}

  static at(origin: Origin = NOWHERE, place: number | string = 0, seat: number = 0): Identity {
    return new Identity(origin, place, NO_PARENTS, seat);
  }

  piece(place: number | string): Identity {
    return new Identity(this.origin, place, [this]);
  }

  mergedWith(others: readonly Identity[]): Identity {
    return others.length === 0 ? this : new Identity(this.origin, 0, [this, ...others]);
  }

  /** Undefined unless all that it was made from has a name. After a restart, a merger may be of other messages. */
  get name(): string | undefined {
    const { origin, place, parents } = this;
    if (parents.length === 0) return origin.name === undefined ? undefined : withPlace(origin.name, place);
    const names = parents.map(({ name }) => name);
    if (names.includes(undefined)) return undefined;
    return names.length === 1 ? `${names[0]}.${place}` : hash('sha256', names.join()).slice(0, 32);
  }

  /** The nearest of this and its ancestors that pass `test`. By default, the messages as they were read. */
  nearest(test: (identity: Identity) => boolean = ({ parents }) => parents.length === 0): Identity[] {
    if (test(this)) return [this];
    const found: Identity[] = [];
    // A set visits what is added to it while it is being walked, and each only once.
    const ancestors = new Set(this.parents);
    for (const ancestor of ancestors) {
      if (test(ancestor)) found.push(ancestor);
      else for (const parent of ancestor.parents) ancestors.add(parent);
    }
    return found;
  }
}

const LAST_DIGITS = Array.from({ length: 1000 }, (_, digits) => String(digits).padStart(3, '0'));

/** The same as `name + place`. V8 caches the text of each new number in its old generation, which rows would flood. */
export function withPlace(name: string, place: number | string): string {
  if (typeof place === 'string' || place < 1000) return name + place;
  return name + Math.floor(place / 1000) + LAST_DIGITS[place % 1000]!;
}
