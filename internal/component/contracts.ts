/**
 * What each kind of component implements. The engine owns reconnecting, retries, the standard metrics and logging, so a
 * component holds only its protocol. A `FatalError` thrown from `connect`, `run` or `write` stops the program.
 */
import type { Awaitable } from '../base/awaitable.ts';
import { ExpectedError } from '../base/errors.ts';
import type { Batch, Message, Metadata } from '../message/message.ts';
import { firstError, type DeadLetter, type Emit, type Failures, type Progress } from './transaction.ts';
import type { Value } from '../message/value.ts';

export type { Cache } from '../bloblang/types.ts';

export interface Input {
  /** Whether the engine offers failed messages again, so that `ack` never sees a failure. */
  readonly replayNacks?: boolean;
  /** Tried until it succeeds. After `run` throws, the engine calls `close`, then this again. */
  connect?(signal: AbortSignal): Promise<void>;
  /**
   * Emits until the input ends or `signal` aborts, then returns without waiting for acks: later stages hold back partial
   * batches until it has returned. Throwing means that the connection was lost.
   */
  run(emit: Emit, signal: AbortSignal): Promise<void>;
  /** At the end, it is called once every ack has arrived or shutdown has run out of time. */
  close?(): Awaitable<void>;
}

/** A running input, as the engine gives it to an input that has children. */
export interface Source {
  /** As `Input.run`, but it connects, reconnects and applies the input's `processors` itself. Call it once. */
  run(emit: Emit, signal: AbortSignal): Promise<void>;
  /** Waits for outstanding acks, then disconnects. */
  close(): Promise<void>;
}

export interface Processor {
  /** Loads what it needs, before any message is read. What it throws stops the program. */
  open?(): Awaitable<void>;
  /**
   * Returns no empty batch. A failed message is flagged and passed on; a throw flags the whole batch. One that runs other
   * processors hands `delivery` on to them.
   */
  process(batch: Batch, signal: AbortSignal, delivery?: Delivery): Awaitable<readonly Batch[]>;
  close?(): Awaitable<void>;
}

/** Tells a processor what became of a batch, for one that must not remember a message that will be offered again. */
export interface Delivery {
  onSettled(listener: SettledListener): void;
}

/** A message failed if it, or one of its origins, is in `failures`. The source hears once this is done. It never fails. */
export type SettledListener = (failures?: Failures) => Awaitable<void>;

/** An output that talks to a destination. */
export interface Output {
  /** How many writes may run at once. The default, 1, keeps order. */
  readonly maxInFlight?: number;
  /** Most batches in one write. By default a write takes all that are waiting. */
  readonly maxBatches?: number;
  /** Must make a real round trip. Tried until it succeeds. After an outage, the engine calls `close`, then this again. */
  connect?(signal: AbortSignal): Promise<void>;
  /**
   * Returning means that the destination confirmed every message. Otherwise it throws:
   * - a `PartialFailure`, if it knows which messages failed;
   * - a `Refusal`, if some message is at fault and none was written. The engine halves the write until it finds which;
   * - anything else for an outage. The whole write is tried again.
   */
  write(batches: readonly Batch[], signal: AbortSignal): Awaitable<void>;
  /** For a destination that takes many writes at once and says itself when it is full. */
  pressure?(): Promise<void> | undefined;
  close?(): Awaitable<void>;
}

/** The messages that a write did not deliver, each with a `Refusal` or the error of an outage. */
export class PartialFailure extends ExpectedError {
  constructor(readonly failures: Failures) {
    super(firstError(failures).message);
  }
}

/** A running output: what the engine gives an output that has children, and what such an output implements. */
export interface Sink {
  start(): Awaitable<void>;
  readonly send: Emit;
  /** The input has ended or is stopping, so stop waiting for batches to fill. More may still be sent. */
  drain(): void;
  /** Called once everything sent has been acknowledged, or shutdown has run out of time. */
  close(): Promise<void>;
}

/** The failures that an output above this one handles. Its children report those at once instead of dealing with them. */
export interface Catches {
  /** If not, an outage is retried in place, for ever. */
  readonly outages: boolean;
  /** If not, a refused message becomes a dead letter or, with no store, a nack. */
  readonly refusals: boolean;
}

export interface MessageBuffer {
  /** The store of a buffer that has one. It then commits each transaction's `progress` itself. */
  readonly store?: Store;
  readonly send: Emit;
  /** Nothing more will be sent, except failed messages again. */
  end(): void;
  /** Emits until it has ended and has nothing left to emit, or `signal` aborts. Returns without waiting for acks. */
  run(emit: Emit, signal: AbortSignal): Promise<void>;
  /** Waits for outstanding acks, offering failed messages again, unless shutdown has run out of time. */
  close(): Promise<void>;
}

/** Where positions and dead letters are kept: the SQLite buffer's file or, without one, the state file. */
export interface Store {
  /** Called by the engine before anything runs. Throws a `FatalError` if the file cannot be ours. */
  open(host: StoreHost): Promise<void>;
  positions(source: string): Promise<Map<string, Value>>;
  /** Resolves once synced, in the order of the calls. A failed write is retried in place. */
  commit(progress: Progress): Promise<void>;
  /** Sends the dead letters that an operator has asked for again, and resolves when none is left to send. */
  replay(): Promise<void>;
  /** Whether new input is waiting for room. */
  readonly isFull: boolean;
  /** Called by the engine after everything else has closed. */
  close(): Promise<void>;
}

export type Redeliver = (batch: Batch) => Promise<Failures | undefined>;

/** What a store needs from the running program to answer an operator's commands. */
export interface StoreHost {
  /** Sends dead letters' messages straight to the output called `name`. Undefined if the config has no such output. */
  redeliver(name: string): Redeliver | undefined;
  /** Sends messages that an input could not read on through the pipeline. */
  readonly resubmit: Redeliver;
  /** The error of an output that is failing now. */
  outputError(): string | undefined;
}

/** Cuts a stream of bytes into messages. One scanner serves any number of streams, also at once. */
export interface Scanner {
  /** Yields whatever each chunk completes. Throws if the rest of the stream cannot be read. */
  scan(chunks: AsyncIterable<Uint8Array>, stream: ScannedStream): AsyncIterable<ScannedPage>;
}

export interface ScannedStream {
  /** The file's path, or empty. */
  readonly name: string;
  /** Every message gets it. */
  readonly metadata: Metadata;
}

export interface ScannedPage {
  readonly messages: readonly Message[];
  readonly badRows?: readonly DeadLetter[];
  /** Whether the messages are one batch. Otherwise each is a batch of its own. */
  readonly together?: boolean;
}

export interface RateLimit {
  /** Takes one use and returns 0, or the milliseconds to wait before asking again. A limit in bytes counts `message`. */
  take(message?: Message): Awaitable<number>;
  close?(): Awaitable<void>;
}
