/**
 * What each kind of component implements. The engine owns reconnecting, retries, the standard metrics and logging, so a
 * component holds only its protocol. A `FatalError` thrown from `connect`, `run` or `write` stops the program.
 */
import type { Awaitable } from '../base/awaitable.ts';
import { ExpectedError } from '../base/errors.ts';
import type { Fault } from '../message/fault.ts';
import type { KeptPage } from '../message/identity.ts';
import type { Batch, Message, Metadata } from '../message/message.ts';
import type { Value } from '../message/value.ts';
import type { Finding } from './health.ts';
import { firstError, type DeadLetter, type Emit, type Failures, type Progress } from './transaction.ts';

export interface Input {
  /** Whether the engine offers failed messages again, so that `ack` never sees a failure. */
  readonly replayNacks?: boolean;
  /** For one that may connect well and still fail to read. After such a failure only a message or `confirm` ends it. */
  readonly confirmsReads?: true;
  /** Tried until it succeeds. After `run` throws, the engine calls `close`, then this again. */
  connect?(signal: AbortSignal): Promise<void>;
  /**
   * Emits until the input ends or `signal` aborts, then returns without waiting for acks: later stages hold back partial
   * batches until it has returned. Throwing means that the connection was lost.
   */
  run(emit: Emit, signal: AbortSignal, confirm: () => void): Promise<void>;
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
  /** Set by `eachMessage`: each result comes of one message alone, and says which. */
  readonly takesEachAlone?: true;
  /** Loads what it needs, before any message is read. What it throws stops the program. */
  open?(): Awaitable<void>;
  /**
   * Returns no empty batch. A failed message is flagged and passed on; a throw flags the whole batch. The error is an
   * `Outage` if a server is away. One that runs other processors hands `receipt` on to them.
   */
  process(batch: Batch, signal: AbortSignal, receipt?: Receipt): Awaitable<readonly Batch[]>;
  close?(): Awaitable<void>;
}

/** Tells a processor what became of a batch, for one that must not remember a message that will be offered again. */
export interface Receipt {
  listen(listener: ReceiptListener): void;
  /** Takes back what came of these messages, since they are to be processed again, now or as dead letters. */
  undo(sources: Batch): void;
}

export interface ReceiptListener {
  undone(sources: Batch): void;
  /** All that was not undone is safe. The source hears once this is done. It never fails. */
  settled(): Awaitable<void>;
}

/**
 * Where messages leave a list of processors, and failures that nothing has handled are dealt with. A dead letter comes
 * back in at the start of the same list.
 */
export interface Checkpoint {
  /** The name of the list. */
  readonly entrance: string;
  readonly stopped: AbortSignal;
  /** Whether no later part of the config can read an error flag. */
  readonly isLast: boolean;
  /** Whether a store comes later, which must not take a message that an outage has left incomplete. */
  readonly isBeforeStore: boolean;
  /** Whether dead letters can travel on as progress, and so commit together with the position of their source. */
  readonly lettersTravel: boolean;
  /** Says where a replay sends dead letters. */
  open(entrance: Emit): void;
  /** Resolves once they are stored. If not, they must be nacked. */
  setAside(letters: readonly DeadLetter[]): Promise<boolean>;
  /** Waits for an ack, and sees to it that no partial batch holds that back. */
  awaitAck(acknowledged: Promise<void>): Promise<void>;
  /** Repeats `attempt`, with backoff, until it meets no outage. Health shows it meanwhile. */
  waitOut(outage: Fault, attempt: () => Promise<Fault | undefined>): Promise<void>;
}

/** An output that talks to a destination. */
export interface Output {
  /** How many writes may run at once. The default, 1, keeps order. */
  readonly maxInFlight?: number;
  /** Most batches in one write. By default a write takes those that are waiting, up to what the link carries in a few seconds. */
  readonly maxBatches?: number;
  /** Must make a real round trip. Tried until it succeeds. After an outage, the engine calls `close`, then this again. */
  connect?(signal: AbortSignal): Promise<void>;
  /**
   * Returning means that the destination confirmed every message. Otherwise it throws:
   * - a `PartialFailure`, if it knows which messages failed;
   * - a `Refusal` or a `Doubt`, if some message may be at fault and none was written. The engine halves the write until it
   *   finds which;
   * - anything else for an outage. The whole write is tried again.
   *
   * An output that repeats requests by itself does not when told `once`.
   */
  write(batches: readonly Batch[], signal: AbortSignal, tries?: 'once'): Awaitable<void>;
  /** Throws if the destination has gone away. It is called now and then while idle, and a write may begin meanwhile. */
  check?(signal: AbortSignal): Awaitable<void>;
  /** For a destination that can show whether it would take a message, and keep nothing of it. */
  readonly rehearsal?: Rehearsal;
  /** For a destination that takes many writes at once and says itself when it is full. */
  pressure?(): Promise<void> | undefined;
  close?(): Awaitable<void>;
}

export interface Rehearsal {
  isPossible(signal: AbortSignal): Promise<boolean>;
  /** Throws what `write` would. A message that the destination already has counts as one that it would take. */
  run(message: Message, signal: AbortSignal): Promise<void>;
  /** The same with a copy of a row that the destination holds, if it has any. */
  runStored?(signal: AbortSignal): Promise<void>;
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
  /** If not, a refused message becomes a dead letter. */
  readonly refusals: boolean;
  /** Whether an outage also fails all that waits behind it, which would otherwise overtake what is tried again. */
  readonly keepsOrder?: boolean;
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
  /** The names of all that have positions. */
  sources(): Promise<string[]>;
  /** Resolves once synced, in the order of the calls. A failed write is retried in place. */
  commit(progress: Progress): Promise<void>;
  /** Sends the dead letters that an operator has asked for again, and resolves when none is left to send. */
  replay(): Promise<{ readonly settled: Promise<void> }>;
  /** How many dead letters it holds, and how many messages this run has set aside. */
  readonly letters: { readonly held: number; readonly added: number };
  readonly path: string;
  /** For a queue, once it is open. */
  readonly custody?: Custody | undefined;
  /** Whether new input is waiting for room. */
  readonly isFull: boolean;
  /** The most messages that it has held since the last call. */
  takePeak(): number;
  /** Called by the engine after everything else has closed. */
  close(): Promise<void>;
}

/** What an output that delivers exactly once needs to know of the queue that feeds it. */
export interface Custody {
  /** Differs in a backup of the file. */
  readonly fileId: string;
  /** Every page below it has gone. It only rises, unless the file is replaced by an older copy. */
  readonly oldestId: number;
  /** Those of these pages that may still be offered, as their messages will name them. */
  stillKept(pages: readonly Omit<KeptPage, 'isGone'>[]): Promise<KeptPage[]>;
  /** Whether an earlier run stored a dead letter of this message from this component, and was cut off. */
  wasSetAside(component: string, message: Message, byContent: boolean): boolean;
}

/** What a store needs from the running program to answer an operator's commands. */
export interface StoreHost {
  /** Whether an output needs each message to say where it is kept. */
  readonly needsSeats: boolean;
  /** Sends dead letters' messages straight to the output called `name`. Undefined if the config has no such output. */
  redeliver(name: string): Emit | undefined;
  /** The start of the list of processors called `name`, once it is running. Undefined if the config has none. */
  reprocess(name: string): Promise<Emit | undefined>;
  /** Has the input called `name` parse a record again that failed for `reason`. Undefined if it parses none. */
  reread(name: string, reason: string): Emit | undefined;
  /** Sends messages that an input could not read on through the pipeline. */
  readonly resubmit: Emit;
  /** The error of an output that is failing now, or of a processor that is waiting out an outage. */
  outputError(): string | undefined;
  /** All that is wrong in the process. */
  findings(): readonly Finding[];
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

/** A place to keep values between messages. A missing key is undefined; a failure is thrown. */
export interface Cache {
  get(key: string): Awaitable<Uint8Array | undefined>;
  set(key: string, value: Uint8Array, ttlMs?: number): Awaitable<void>;
  /** Sets the key only if it is missing, and says whether it did. */
  add(key: string, value: Uint8Array, ttlMs?: number): Awaitable<boolean>;
  delete(key: string): Awaitable<void>;
  /** Throws if its server has gone away. */
  check?(this: void): Promise<void>;
  close?(): Awaitable<void>;
}

export interface RateLimit {
  /** Takes one use and returns 0, or the milliseconds to wait before asking again. A limit in bytes counts `message`. */
  take(message?: Message): Awaitable<number>;
  close?(): Awaitable<void>;
}
