/** What the engine offers a component while it is created and while it runs. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AckWaits } from '../base/ack-waits.ts';
import type { Awaitable } from '../base/awaitable.ts';
import type { Refusal } from '../base/errors.ts';
import type { Message } from '../message/message.ts';
import type { Value } from '../message/value.ts';
import type { Cache, Catches, Checkpoint, Processor, RateLimit, Scanner, Sink, Source, Store } from './contracts.ts';
import type { ComponentConfig } from './define.ts';
import type { Health, Loss } from './health.ts';
import type { Position } from './transaction.ts';

/** What every kind of component gets. */
export interface Context {
  /** The user's label, or empty. */
  readonly label: string;
  /** Its place in the config, such as `root.pipeline.processors.0`. */
  readonly path: string;
  /** The label, or else the path. */
  readonly name: string;
  readonly log: Logger;
  /** Series made here get the component's `label` and `path`. */
  readonly metrics: Metrics;
  readonly health: Health;
  /** Aborts when the program is told to stop. Work in flight may go on. */
  readonly stopping: AbortSignal;
  /** Aborts when shutdown has run out of time, or is complete. Nothing may wait any longer. */
  readonly stopped: AbortSignal;

  scanner(config: ComponentConfig<'scanner'>): Scanner;
  /** The resource with this label. Call it in `create`, so that a missing one is a lint error. */
  resource<K extends keyof Resources>(kind: K, label: string): Resources[K];
  /** Logs that data was left unread or undelivered. The program goes on degraded, and ends with exit code 1. */
  incomplete(reason: string, loss?: Loss): void;
  /** Stops the program with this error and exit code 1. */
  fail(error: Error): void;
  /** One value for the whole config, such as the channel behind an `inproc` name. The first caller makes it. */
  shared<T>(key: string, make: () => T): T;
  /** Claims something that only one component may use, such as a file. A second claim is a lint error. */
  claim(what: string): void;
  /** For an input or a scanner: how a replay parses one of its bad records again. Call it in `create`. */
  rereads(reread: Reread): void;
}

/** Takes a dead letter and why it became one. Gives its rows, which may be none, or throws if it is still bad. */
export type Reread = (letter: Message, reason: string) => Promise<Message[]>;

export interface ProcessorContext extends Context {
  /** For one that `overlaps`: the most connections to use, however many batches are waiting. */
  readonly lanes: number;
  /** One processor that runs them all in turn. The engine closes them. */
  processors(configs: readonly ComponentConfig<'processor'>[]): Processor;
  /** Counts and logs a failure, and returns the message with its error flag set. See `Outage`. */
  flag(message: Message, error: unknown): Message;
}

/** For what passes transactions on: an input, a buffer or an output. */
export interface StageContext extends Context, Pick<ProcessorContext, 'processors' | 'flag'> {
  /** Whoever holds back new messages until an ack comes says so here, so that a partial batch does not wait for them. */
  readonly ackWaits: AckWaits;
  /** For a list of processors that stands in the stream itself, at `field` of this component. */
  checkpoint(field: string, side?: 'into store'): Checkpoint;
  /** Serves `path` on the program's HTTP port. A `{name}` in it matches one segment; a final `/` matches any rest. */
  route(path: string, description: string, handler: RouteHandler): void;
}

export interface InputContext extends StageContext {
  /** Builds a child. It may be called again for the same config while running. */
  input(config: ComponentConfig<'input'>): Source;
  /**
   * The stored positions. Call it in `create`: it is what gives a config with no SQLite buffer a state file.
   * They are keyed by the input's label or, without one, by `reads`, which must hold no password.
   */
  positions(reads: string, need?: 'if any are kept'): SourcePositions;
  /** Whether some mapping beyond the inputs names this key of the metadata. */
  isReadLater(key: string): boolean;
  /** The same, of any mapping. */
  isRead(key: string): boolean;
  /** Tells this store from any other, also after a reset or a restore. Empty if the config has none. */
  storeId(): Promise<string>;
}

export interface OutputContext extends StageContext {
  /** The label of the config's input, or else its type. */
  readonly inputLabel: string;
  /** The failures that an output above this one handles. */
  readonly catches: Catches;
  /** Call it in `create`. Gives what an output needs to deliver each message exactly once, or why that cannot be done here. */
  exactlyOnce(): Deliveries | string;
  /** Builds a child, which inherits `catches` unless it is given. */
  output(config: ComponentConfig<'output'>, catches?: Catches): Sink;
  /** A child behind this output's own queue. Its dead letters go to `store`, which the engine opens and closes. */
  outputBehind(store: Store, config: ComponentConfig<'output'>): Sink;
  /** A child that refuses whatever it is sent, under this output's name: to a `fallback`, the dead letters or a nack. */
  refuser(reason: (message: Message) => Refusal): Sink;
}

/** Which messages a destination has, among those that their store may offer again. The destination keeps this record. */
export interface Deliveries {
  /** Names this output of this store. */
  readonly writer: string;
  /** Takes in the record that the destination has. */
  learn(record: string | undefined): Promise<void>;
  /** Whether it is there already, or is a dead letter. */
  isDone(message: Message): boolean;
  /** The record to commit together with these messages, and what to call once that has been confirmed. */
  propose(messages: Iterable<Message>): { readonly record: string; confirm(): void };
}

export interface Contexts {
  input: InputContext;
  buffer: StageContext;
  processor: ProcessorContext;
  output: OutputContext;
  scanner: Context;
  cache: Context;
  rate_limit: Context;
}

/** Serves for any kind. */
export type WholeContext = InputContext & ProcessorContext & OutputContext;

export interface Resources {
  input: Source;
  processor: Processor;
  output: Sink;
  cache: Cache;
  rate_limit: RateLimit;
}

export interface SourcePositions {
  /** The name that the positions are stored under, and that `tiffin buffer positions` shows. */
  readonly source: string;
  /** The command that makes it forget one. */
  resetCommand(key: string): string;
  load(): Promise<Map<string, Value>>;
  /**
   * What else has been known of its files: positions that were reset and, if it has no label, those of other unlabelled
   * sources whose names start with `family`, and which no input has now. By source.
   */
  former(family: string): Promise<Map<string, Map<string, Value>>>;
  /** These only describe a change. It takes effect as the `progress` of a transaction. */
  put(key: string, value: Value): Position;
  remove(key: string): Position;
}

export type RouteHandler = (
  request: IncomingMessage,
  response: ServerResponse,
  parameters: Readonly<Record<string, string>>,
) => Awaitable<void>;

export type LogLevel = 'fatal' | 'error' | 'warn' | 'info' | 'debug' | 'trace';

/** Secrets from the config, and passwords in URLs and DSNs, are hidden in everything logged. */
export interface Logger extends Record<LogLevel, (text: string, fields?: Readonly<Record<string, unknown>>) => void> {
  /** The same logger with a limit on its rate, for what may happen to every message. It says how much it left out. */
  readonly limited: Logger;
  enabled(level: LogLevel): boolean;
}

export type Labels = Readonly<Record<string, string>>;

/** Asking again for the same name and labels gives the same series. Keep it rather than asking for each message. */
export interface Metrics {
  counter(name: string, labels?: Labels): Counter;
  gauge(name: string, labels?: Labels): Gauge;
  /** A gauge whose value is read at each scrape. */
  observe(name: string, read: () => number, labels?: Labels): void;
  timer(name: string, labels?: Labels): Timer;
}

export interface Counter {
  add(amount: number): void;
}

export interface Gauge {
  set(value: number): void;
}

export interface Timer {
  /** Begins a measurement. Under load only a sample is timed; all are counted. */
  start(): number;
  stop(started: number): void;
  record(nanoseconds: number): void;
}
