/** What travels between stages. Stages push transactions forward; acks and pressure travel back. */
import type { Awaitable } from '../base/awaitable.ts';
import { batchesWhere, type Batch, type Message } from '../message/message.ts';
import type { Value } from '../message/value.ts';

/**
 * Batches that are acknowledged together. A source that has many at hand sends a page of them (up to about a thousand
 * messages or a few hundred kilobytes) as one transaction, so a config with no batching costs little more than a tuned
 * one. Grouping never shows: processors and outputs still see each batch on its own.
 */
export interface Transaction {
  /** No batch is empty. There are none when only the progress moved. */
  readonly batches: readonly Batch[];
  /** Commits with the batches or not at all, so a transaction that has it is cut before a store only if it is too large to hold. */
  readonly progress?: Progress | undefined;
  readonly ack: Ack;
}

/** Called once. With no argument, every message was delivered, stored, set aside or dropped on purpose. */
export type Ack = (failures?: Failures) => void;

/** The messages of a transaction that failed, each with its reason. Never empty. The others are safe. */
export type Failures = ReadonlyMap<Message, Error>;

/** Always takes the transaction, and never throws. A promise is back-pressure: wait for it before sending more. */
export type Emit = (transaction: Transaction) => Awaitable<void>;

export interface Progress {
  /** Where sources resume once this transaction and all earlier ones are safe. Applied in order. */
  readonly positions: readonly Position[];
  /** Records that a source could not read, or that its processors failed on. */
  readonly badRows: readonly DeadLetter[];
}

export interface Position {
  readonly source: string;
  /** A file, an item or a hash: whatever the source keeps apart. */
  readonly key: string;
  /** Undefined deletes the key. */
  readonly value: Value | undefined;
}

/** Sources whose names start with a dot are Tiffin's own. This one has what is known of the store itself. */
export const OWN_SOURCE = '.store';
/** Under each source's name, an object of the positions that an operator has reset. */
export const FORMER_SOURCE = '.former';

export interface DeadLetter {
  /**
   * One message, unless several were merged: as the output received it, or as it was before the processors. For a bad
   * row, its text, with `path` and `line` or the like as metadata.
   */
  readonly batch: Batch;
  readonly reason: string;
  readonly stage: 'input' | 'buffer' | 'processor' | 'output';
  /** The `name` of the component that gave up on it. */
  readonly component: string;
  /** The list of processors that a replay sends it through. */
  readonly entrance?: string | undefined;
}

/** The ack of a source that has nothing to do on delivery. */
export const ignoreAck: Ack = () => {};

export function failAll(batches: readonly Batch[], error: Error): Failures | undefined {
  return batches.length === 0 ? undefined : new Map(batches.flat().map((message) => [message, error]));
}

/** The failed messages, still in their batches. */
export function failedBatches(batches: readonly Batch[], failures: Failures): Batch[] {
  return batchesWhere(batches, (message) => failures.has(message));
}

export function firstError(failures: Failures): Error {
  return failures.values().next().value!;
}

/** For a log: each reason once, with how many messages it is for, such as "2 messages". */
export function byReason(failures: Failures): [messages: string, reason: string][] {
  const counts = new Map<string, number>();
  for (const { message } of failures.values()) counts.set(message, (counts.get(message) ?? 0) + 1);
  return [...counts].map(([reason, count]) => [count === 1 ? 'a message' : `${count} messages`, reason]);
}
