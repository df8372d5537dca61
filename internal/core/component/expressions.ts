/** What components see of Bloblang. Each call works on the message at `index`, and may read the others. */
import type { Awaitable } from '../base/awaitable.ts';
import type { Batch, Message } from '../message/message.ts';
import type { Value } from '../message/value.ts';

/** A compiled mapping. A failure at run time is thrown as a `Refusal`. */
export interface Mapping {
  readonly source: string;
  /** Whether it keeps no state and reads no other message of the batch, so that messages may pass it in any order. */
  readonly stateless: boolean;
  /** Whether it may read the error flag. */
  readonly readsFlag: boolean;
  /** The keys of metadata that it reads by name. */
  readonly metadataKeys: ReadonlySet<string>;
  /** The names of the functions that it calls. */
  readonly functions: ReadonlySet<string>;
  targets(): Targets;
  /** As the `mapping` processor: a new document. Null if the message was deleted. */
  map(batch: Batch, index: number): Message | null;
  /** As `map`, but it can wait for a cache on another server, which fails anywhere else. */
  mapWaiting(batch: Batch, index: number): Awaitable<Message | null>;
  /** As the `mutation` processor, which can wait too. It fails with a `FailedMutation`. */
  mutate(batch: Batch, index: number): Awaitable<Message | null>;
  /** As `map`, but `root` and assigned metadata start as those of `target`, as in a `branch`'s `result_map`. */
  mapOnto(target: Message, batch: Batch, index: number): Message | null;
  /** What `root` comes to, as for an `args_mapping`. Undefined if it was deleted or never assigned. */
  query(batch: Batch, index: number): Value | undefined;
  /** As `query`, for a `check`: anything but a boolean is a failure. */
  check(batch: Batch, index: number): boolean;
}

/** Compiled text with `${! … }` in it. A failure at run time is thrown as a `Refusal`. */
export interface Interpolation {
  readonly source: string;
  /** As in `Mapping`. */
  readonly stateless: boolean;
  readonly readsFlag: boolean;
  readonly metadataKeys: ReadonlySet<string>;
  /** The text, if it has no queries in it. */
  readonly fixed: string | undefined;
  /** The text before the first query. */
  readonly prefix: string;
  /** `escape` is applied to the result of each query, never to the text around them. */
  text(batch: Batch, index: number, escape?: (result: string) => string): string;
  /** As `text`, but bytes that are not UTF-8 are spelt in hex, so that two keys which differ stay apart. */
  key(batch: Batch, index: number): string;
  bytes(batch: Batch, index: number): Uint8Array;
}

/** Each path starts with `payload` or `metadata`. */
export interface Targets {
  readonly reads: readonly (readonly string[])[];
  readonly writes: readonly (readonly string[])[];
}
