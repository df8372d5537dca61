/**
 * `tiffin preview` runs the real config with stand-ins at its edges: inputs that are never acknowledged and keep no
 * position, queues that only apply their processors, and outputs that print.
 */
import { describeError, FatalError } from '../core/base/errors.ts';
import { Notifier } from '../core/base/notifier.ts';
import type { Contexts, InputContext, StageContext } from '../core/component/context.ts';
import type { Input, MessageBuffer, Processor, Store } from '../core/component/contracts.ts';
import type { Catalog, Catalogs, ComponentConfig, Definition, Instances, Kind } from '../core/component/define.ts';
import { ignoreAck } from '../core/component/transaction.ts';
import { jsonText } from '../core/message/json-write.ts';
import type { Message } from '../core/message/message.ts';
import { fatalSeverities, refuseProblems } from '../runtime/config/load.ts';
import { Service } from '../runtime/engine/service.ts';
import { processing, type Stage } from '../runtime/flow/processing.ts';
import { processedSink } from '../runtime/flow/sinks.ts';
import { readConfig, type Setup } from './options.ts';

/** An input that follows its source never ends, so the preview does once it has been quiet this long. */
const QUIET_MS = 2000;
const FLUSH_MS = 500;
const CHECK_MS = 100;
const SET_ASIDE = 'set aside';

type Print = (message: Message, fate: string) => void;

interface QueueSettings {
  readonly pre_processors: readonly ComponentConfig<'processor'>[];
  readonly post_processors: readonly ComponentConfig<'processor'>[];
  readonly output: ComponentConfig<'output'>;
}

export async function preview(path: string | undefined, count: number, setup: Setup): Promise<number> {
  if (!(Number.isInteger(count) && count > 0)) throw new FatalError('--count takes a whole number above 0');
  let left = count;

  function print(message: Message, fate: string): void {
    if (left-- <= 0) return;
    const notes = Object.keys(message.metadata).length > 0 ? [`metadata ${jsonText(message.metadata)}`] : [];
    if (message.error !== undefined) notes.push(`failed: ${message.error}`);
    console.error(`# ${[fate, ...notes].join(', ')}`);
    try {
      // Standard output has only what the outputs would get.
      if (fate.startsWith(SET_ASIDE)) console.error(`#   ${message.text}`);
      else process.stdout.write(Buffer.concat([message.bytes, Buffer.from('\n')]));
    } catch (error) {
      console.error(`# ${describeError(error)}`);
    }
    if (left === 0) stream.lifetime.abandon();
  }

  const vocabulary = {
    ...setup.vocabulary,
    catalogs: withStandIns(setup.vocabulary.catalogs, print),
    stateFile: () => printingStore(print),
  };
  const config = await readConfig(path, { ...setup, vocabulary, 'log.level': setup['log.level'] ?? 'warn' });
  const service = new Service(config, true);
  const stream = service.build(config);
  refuseProblems(config.files, fatalSeverities(setup));

  // Stopping the input flushes partial batches. Nothing is ever acknowledged, so there is no more to wait for after that.
  let seen = '';
  let quietSince = performance.now();
  const watch = setInterval(() => {
    const received = stream.services.metrics.total('input_received');
    if (seen !== `${received} ${left}` || received === 0) quietSince = performance.now();
    seen = `${received} ${left}`;
    const quietMs = performance.now() - quietSince;
    if (quietMs > QUIET_MS + FLUSH_MS) stream.lifetime.abandon();
    else if (quietMs > QUIET_MS) stream.lifetime.stop();
  }, CHECK_MS);
  await stream.run();
  clearInterval(watch);
  if (stream.lifetime.failure) throw stream.lifetime.failure;
  return stream.lifetime.isIncomplete ? 1 : 0;
}

function withStandIns(catalogs: Catalogs, print: Print): Catalogs {
  return {
    ...catalogs,
    input: replaced(catalogs.input, (real, settings, context) => {
      const made = real.create(settings, { ...context, positions: unsavedPositions });
      return 'source' in made ? made : unacknowledged(made);
    }),
    buffer: replaced(catalogs.buffer, (real, settings, context) =>
      real.holds === 'on disk'
        ? passingThrough(queueProcessor(settings, context), context)
        : real.create(settings, context),
    ),
    output: replaced(catalogs.output, (real, settings, context) => {
      if (real.holds === 'on disk')
        return processedSink(
          context.output((settings as QueueSettings).output),
          queueProcessor(settings, context),
          context.checkpoint('pre_processors'),
        );
      const made = real.create(settings, context);
      if ('send' in made) return made;
      return {
        maxInFlight: Infinity,
        write(batches) {
          for (const message of batches.flat()) print(message, `to ${context.name}`);
          // An ack would let a processor such as `dedupe` remember the message.
          return new Promise(() => {});
        },
      };
    }),
  };
}

function printingStore(print: Print): Store {
  const nothing = async (): Promise<void> => {};
  return {
    path: '',
    letters: { held: 0, added: 0 },
    isFull: false,
    open: nothing,
    positions: async () => new Map(),
    sources: async () => [],
    async commit({ badRows }) {
      for (const { batch, component, reason } of badRows)
        for (const message of batch) print(message, `${SET_ASIDE} by ${component} (${reason})`);
    },
    takePeak: () => 0,
    replay: async () => ({ settled: nothing() }),
    close: nothing,
  };
}

function replaced<K extends Kind>(
  catalog: Catalog<K>,
  create: (real: Definition<K>, settings: unknown, context: Contexts[K]) => Instances[K],
): Catalog<K> {
  const entries = Object.entries(catalog).map(([name, load]): [string, Catalog<K>[string]] => [
    name,
    async () => {
      const { default: real } = await load();
      return { default: { ...real, create: (settings, context) => create(real, settings, context) } };
    },
  ]);
  return Object.fromEntries(entries);
}

function unsavedPositions(source: string): ReturnType<InputContext['positions']> {
  return {
    source,
    resetCommand: () => '',
    load: async () => new Map(),
    former: async () => new Map(),
    put: (key, value) => ({ source, key, value }),
    remove: (key) => ({ source, key, value: undefined }),
  };
}

function unacknowledged(input: Input): Input {
  return {
    connect: input.connect?.bind(input),
    // An input may wait for its first position to be safe before it reads.
    run: (emit, signal, confirm) =>
      input.run((sent) => emit(sent.batches.length === 0 ? sent : { ...sent, ack: ignoreAck }), signal, confirm),
    close: input.close?.bind(input),
  };
}

function queueProcessor(settings: unknown, context: StageContext): Processor {
  const { pre_processors, post_processors } = settings as QueueSettings;
  return context.processors([...pre_processors, ...post_processors]);
}

function passingThrough(processor: Processor, context: StageContext): MessageBuffer {
  const ended = new Notifier();
  let stage: Stage;
  return {
    send: (transaction) => stage.send(transaction),
    end: () => ended.notify(),
    async run(emit) {
      stage = processing(processor, context.checkpoint('pre_processors'), emit);
      await ended.next();
      await stage.idle();
    },
    async close() {},
  };
}
