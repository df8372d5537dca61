/** What the rest of the program sees of Bloblang. Each call works on the message at `index`, and may read the others. */
import type { Awaitable } from '../base/awaitable.ts';
import { ExpectedError, Refusal } from '../base/errors.ts';
import type { Batch, Message } from '../message/message.ts';
import type { Value } from '../message/value.ts';
import type { FunctionDefinition, MethodDefinition } from './table.ts';
import type { Targets } from './targets.ts';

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

export class FailedMutation extends Refusal {
  constructor(
    message: string,
    /** The message with the changes made before the failure. */
    readonly edited: Message,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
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

/** A place to keep values between messages. A missing key is undefined; a failure is thrown. */
export interface Cache {
  get(key: string): Awaitable<Uint8Array | undefined>;
  set(key: string, value: Uint8Array, ttlMs?: number): Awaitable<void>;
  /** Sets the key only if it is missing, and says whether it did. */
  add(key: string, value: Uint8Array, ttlMs?: number): Awaitable<boolean>;
  delete(key: string): Awaitable<void>;
  close?(): Awaitable<void>;
}

/** What the mappings of one config share. */
export interface Environment {
  /** Where `import` and `from` look for a relative path. */
  readonly folder: string;
  /** The config's cache resources. Filled in after mappings are compiled, and before they run. */
  readonly caches: Map<string, Cache>;
  /** The state of `count()`, by name. */
  readonly counts: Map<string, number>;
  /** Users' own, by name. Filled in before mappings are compiled. */
  readonly functions: Map<string, FunctionDefinition>;
  readonly methods: Map<string, MethodDefinition>;
}

export function newEnvironment(folder: string): Environment {
  return { folder, caches: new Map(), counts: new Map(), functions: new Map(), methods: new Map() };
}

/** A mistake in the text of a mapping. The message holds no position; `line` and `column` count from 1. */
export class CompileError extends ExpectedError {
  constructor(
    message: string,
    readonly line: number,
    readonly column: number,
    /** The line at fault with a caret under it. */
    readonly excerpt: string,
  ) {
    super(message);
  }
}
