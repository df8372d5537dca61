import type { z } from 'zod';
import type { Contexts } from './context.ts';
import type { Cache, Input, MessageBuffer, Output, Processor, RateLimit, Scanner, Sink, Source } from './contracts.ts';
import type { Mapping } from './expressions.ts';

/** What `create` returns for each kind of component. */
export interface Instances {
  /** An input with children returns `{ source }`: they connect and count for themselves. */
  input: Input | { readonly source: Source };
  buffer: MessageBuffer;
  processor: Processor;
  /** An output with children returns a `Sink`. */
  output: Output | Sink;
  scanner: Scanner;
  cache: Cache;
  rate_limit: RateLimit;
}

export type Kind = keyof Instances;

export interface Definition<K extends Kind = Kind, Schema extends z.ZodType = z.ZodType> {
  readonly kind: K;
  readonly name: string;
  /** One sentence. */
  readonly summary: string;
  /** Markdown for the reference: metadata, guarantees, limits. */
  readonly details?: string;
  /** For a processor: what it makes of a batch depends on nothing else, so batches may pass it in any order. */
  readonly stateless?: true;
  /** For a built-in processor: whether it may be given hundreds of batches at once, whose waits then share round trips. */
  overlaps?(config: z.output<Schema>): boolean;
  /** Whether it may handle failures: of the messages that it is given, or only of its own children's results. */
  readonly readsFlags?: 'given' | "children's";
  /** For a buffer, or an output with a queue: where it holds messages. Undefined if it only passes them on. */
  readonly holds?: 'in memory' | 'on disk' | 'unacknowledged';
  /** For an input: what it has read exists nowhere else, so a reload waits for it however long an outage lasts. */
  readonly cannotRedeliver?: true;
  /** For an output: it writes to standard output, so logs must not. */
  readonly takesStdout?: true;
  /** For an output with children: how rows get past one that is failing, if they do. */
  bypasses?(config: z.output<Schema>): 'to another' | 'by dropping' | undefined;
  /** For an output with children: whether a message may go to another of them when it is offered again. */
  scatters?(config: z.output<Schema>): boolean;
  /** The file or the `host:port` that it works on. The status page shows it, so it must hold no secret. */
  target?(config: z.output<Schema>): string;
  /** The one source of its validation, types, lint messages, reference page and JSON Schema. */
  readonly config: Schema;
  /** For a template, which is never created: the config that takes its place. */
  expand?(config: z.output<Schema>, label: string): { readonly config: unknown; readonly metricsMapping?: Mapping };
  /** Does no I/O and starts no timer, so that `lint` can call it. What it throws is reported as a mistake in the config. */
  create(config: z.output<Schema>, context: Contexts[K]): Instances[K];
}

export function define<K extends Kind, Schema extends z.ZodType>(
  definition: Definition<K, Schema>,
): Definition<K, Schema> {
  return definition;
}

/** Components by name. Each module loads only when a config names it, and exports its definition as the default. */
export type Catalog<K extends Kind> = Readonly<Record<string, () => Promise<{ readonly default: Definition<K> }>>>;

export type Catalogs = { readonly [K in Kind]: Catalog<K> };

export function withDefinitions(catalogs: Catalogs, definitions: readonly Definition[]): Catalogs {
  return definitions.reduce<Catalogs>(
    (all, definition) => ({
      ...all,
      [definition.kind]: { ...all[definition.kind], [definition.name]: async () => ({ default: definition }) },
    }),
    catalogs,
  );
}

/** A component as a config uses it, with its settings already checked. */
export interface ComponentConfig<K extends Kind = Kind> {
  readonly definition: Definition<K>;
  readonly settings: unknown;
  /** As they were written. */
  readonly written?: unknown;
  readonly label: string;
  /** As in `Context.path`. */
  readonly path: string;
  /** Those of an input or output. */
  readonly processors: readonly ComponentConfig<'processor'>[];
  /** From the template that it came out of. */
  readonly metricsMapping?: Mapping | undefined;
  /** Reports a mistake at this component's place in its file. */
  complain(problem: string, severity?: Severity): void;
}

/** An `error` stops everything; `--chilled` runs despite a `lint`; an `unresolved` name may be in a file that `lint` was not given. */
export type Severity = 'error' | 'lint' | 'unresolved';
