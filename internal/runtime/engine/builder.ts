/** Turns a checked config into running parts, and gives each component its `Context`. Building does no I/O. */
import type { Awaitable } from '../../core/base/awaitable.ts';
import { describeError, ExpectedError, type Refusal } from '../../core/base/errors.ts';
import { once } from '../../core/base/once.ts';
import type { WholeContext } from '../../core/component/context.ts';
import {
  PartialFailure,
  type Cache,
  type Catches,
  type MessageBuffer,
  type Output,
  type Processor,
  type RateLimit,
  type Sink,
  type Source,
  type Store,
} from '../../core/component/contracts.ts';
import type { ComponentConfig, Instances, Kind } from '../../core/component/define.ts';
import type { Health } from '../../core/component/health.ts';
import type { Message } from '../../core/message/message.ts';
import type { Config } from '../config/load.ts';
import { chain, PASS_THROUGH } from '../flow/chain.ts';
import { DeliveryRecord } from '../flow/delivery-record.ts';
import { batchedAsSet, processedSink } from '../flow/sinks.ts';
import { processedSource } from '../flow/sources.ts';
import { HealthBoard, type Owner } from '../health/board.ts';
import { Streak } from '../health/streak.ts';
import { isInPipeline, overlapsLookUps, threadsOf } from './concurrency.ts';
import { Claims } from './claims.ts';
import { FailureRoutes } from './failure-routes.ts';
import { ErrorPolicy } from './error-policy.ts';
import { FlagReaders } from './flag-readers.ts';
import type { Lifetime } from './lifetime.ts';
import { Link } from './link.ts';
import { measuredBuffer, measuredCache, measuredProcessor, measuredRateLimit } from './measured.ts';
import { Outages } from './outages.ts';
import { reader } from './reader.ts';
import { Rereaders } from './rereaders.ts';
import { MissingResource, RESOURCE_KINDS, ResourceTable } from './resources.ts';
import type { Services } from './services.ts';
import { Stores } from './stores.ts';
import { wayTo } from './way.ts';
import { Writer } from './writer.ts';

export const CATCHES_NOTHING: Catches = { outages: false, refusals: false };

const STATE = { label: '', path: 'root.state' };

type EngineContext = WholeContext & { readonly streak: Streak };

/** A component could not be created, and its config has been told why. */
export class BuildFailed extends ExpectedError {}

export class Builder {
  readonly resources: ResourceTable;
  readonly health = new HealthBoard();
  links: Link[] = [];
  /** By name, each behind its own `processors` and `batching`: where its dead letters go back in. */
  readonly outputs = new Map<string, Sink>();
  private readonly closables: { open?(): Awaitable<void>; close?(): Awaitable<void> }[] = [];
  /** An input may be built again and again while running. Its processors are built, and opened, once. */
  private readonly builtProcessors = new Map<ComponentConfig, Processor>();
  readonly stores: Stores;
  readonly outages: Outages;
  readonly rereaders: Rereaders;
  private readonly readers: FlagReaders;
  private readonly errors: ErrorPolicy;
  /** Whether any input keeps a position. */
  needsStore = false;
  /** Whether any output delivers exactly once. */
  needsSeats = false;
  private queueBeingBuilt: Store | undefined;
  private readonly pipelineLanes: number;
  private readonly claims = new Claims();
  private readonly failures: FailureRoutes;

  constructor(
    readonly config: Config,
    readonly services: Services,
    private readonly lifetime: Lifetime,
    /** Whose resources are used where this config has none with the label. */
    private readonly parent?: Builder,
    /** Whether other configs will use this one's resources. */
    isShared?: boolean,
  ) {
    const stateContext = once(() => this.context(STATE));
    this.stores = new Stores(
      () => config.stateFile(config.settings.state.path, stateContext()),
      (reason) => stateContext().incomplete(reason),
    );
    const healthOf = (source?: Owner): Health =>
      (source && (this.health.find(source) ?? parent?.health.find(source))) ?? stateContext().health;
    this.outages = new Outages(healthOf, lifetime.stopped);
    this.rereaders = new Rereaders(services.entrances);
    this.readers = new FlagReaders(config, parent?.readers, isShared);
    this.resources = new ResourceTable(config.settings, this, parent?.resources);
    this.errors = new ErrorPolicy(config, this.readers, this.outages);
    this.failures = new FailureRoutes(config, services, lifetime, this.stores, this.readers, this.outages);
    this.pipelineLanes = overlapsLookUps(config) ? threadsOf(config) : Infinity;
    for (const resource of RESOURCE_KINDS.flatMap((kind) => this.resources.listed(kind))) {
      if (resource.label === '') resource.complain('a resource needs a label');
    }
    for (const { label } of this.resources.listed('cache')) {
      const cache = this.attempt(() => this.resources.get('cache', label, CATCHES_NOTHING));
      if (cache) config.environment.caches.set(label, cache);
    }
  }

  input(config: ComponentConfig<'input'>): Source {
    const [made, context] = this.create(config);
    const source = 'source' in made ? made.source : reader(made, this.link('input', made, context), context);
    const checkpoint = context.checkpoint('processors');
    this.rereaders.addInput(config.path, checkpoint.entrance);
    return processedSource(source, this.processors(config.processors), checkpoint);
  }

  buffer(config: ComponentConfig<'buffer'>): MessageBuffer {
    const [buffer, context] = this.create(config);
    return config.definition.holds === undefined ? buffer : measuredBuffer(buffer, context);
  }

  processors(configs: readonly ComponentConfig<'processor'>[]): Processor {
    const build = (config: ComponentConfig<'processor'>): Processor => {
      const [processor, context] = this.create(config);
      this.closables.push(processor);
      const built = this.errors.around(measuredProcessor(processor, context, context.streak), config.path);
      this.builtProcessors.set(config, built);
      return built;
    };
    return chain(
      configs.map((config) => this.builtProcessors.get(config) ?? this.attempt(() => build(config)) ?? PASS_THROUGH),
    );
  }

  output(config: ComponentConfig<'output'>, catches: Catches): Sink {
    if (this.queueBeingBuilt) this.stores.queues.set(config.path, this.queueBeingBuilt);
    const [made, context] = this.create(config, catches);
    const processor = this.processors(config.processors);
    const sink = 'send' in made ? made : this.writer(made, this.link('output', made, context), context, config);
    this.outputs.set(context.name, sink);
    const batched = 'send' in made ? sink : batchedAsSet(sink, config.settings, context);
    return processedSink(batched, processor, context.checkpoint('processors'));
  }

  cache(config: ComponentConfig<'cache'>): Cache {
    const [cache, context] = this.create(config);
    this.closables.push(cache);
    return measuredCache(cache, context);
  }

  rateLimit(config: ComponentConfig<'rate_limit'>): RateLimit {
    const [limit, context] = this.create(config);
    this.closables.push(limit);
    return measuredRateLimit(limit, context);
  }

  /** Lets the processors load what they need. */
  async open(): Promise<void> {
    for (const closable of this.closables) await closable.open?.();
  }

  /** Closes the processors, caches and rate limits. Inputs and outputs are closed by whoever runs them. */
  async close(): Promise<void> {
    await Promise.all(this.closables.map(async (closable) => closable.close?.()));
  }

  /** Builds one part so that a mistake in it does not hide those in the others. */
  attempt<T>(build: () => T): T | undefined {
    try {
      return build();
    } catch (error) {
      if (error instanceof BuildFailed) return undefined;
      throw error;
    }
  }

  context(config: Owner, catches: Catches = CATCHES_NOTHING): EngineContext {
    const { lifetime, services } = this;
    const { label, path } = config;
    const { input } = this.config.settings;
    const labels = { label, path, ...services.labels };
    const log = services.logs.logger(labels);
    const metrics = services.metrics.scope(labels, config.metricsMapping);
    const health = this.health.add(config, log);
    const streak = new Streak(health, path, 'it fails on every row');
    const context: EngineContext = {
      label,
      path,
      name: label || path,
      inputLabel: input.label || input.definition.name,
      log,
      metrics,
      health,
      streak,
      stopping: lifetime.stopping,
      stopped: lifetime.stopped,
      ackWaits: lifetime.ackWaits,
      catches,
      lanes: isInPipeline(path) ? this.pipelineLanes : Infinity,
      input: (child) => this.input(child),
      processors: (children) => this.processors(children),
      checkpoint: (field, side) => this.failures.checkpoint(config, field, side),
      output: (child, childCatches = catches) => this.output(child, childCatches),
      outputBehind: (store, child) => this.outputBehind(store, child),
      refuser: (reason) => this.refuser(reason, context),
      scanner: (child) => this.create(child)[0],
      resource: (kind, name) => {
        if (kind !== 'cache' && kind !== 'rate_limit') this.readers.usesResource(path);
        return this.resources.get(kind, name, catches);
      },
      flag: this.errors.flagger(log, metrics, { type: config.definition?.name ?? '', label, path }, streak),
      incomplete: (reason, loss) => lifetime.incomplete(context, reason, loss),
      fail: (error) => lifetime.fail(error),
      positions: (reads, need) => {
        this.needsStore ||= need === undefined;
        return this.claims.positions(label || reads, config, this.stores);
      },
      isReadLater: (key) =>
        this.config.fields.some(
          (field) => field.compiled.metadataKeys.has(key) && !field.path.startsWith('root.input'),
        ),
      isRead: (key) => this.config.fields.some((field) => field.compiled.metadataKeys.has(key)),
      storeId: () => this.stores.id(),
      exactlyOnce: () => {
        const way = wayTo(config as ComponentConfig, this.config, this.parent?.config);
        if (typeof way === 'string') return way;
        this.needsSeats = true;
        return new DeliveryRecord(() => this.stores.main!.custody!, way, context);
      },
      route: (...route) => services.route(...route),
      shared: <T>(key: string, make: () => T): T => {
        if (!services.shared.has(key)) services.shared.set(key, make());
        return services.shared.get(key) as T;
      },
      rereads: (reread) => this.rereaders.add(context.name, path, reread),
      claim: (what) => this.claims.claim(what, config),
    };
    return context;
  }

  private create<K extends Kind>(config: ComponentConfig<K>, catches?: Catches): [Instances[K], EngineContext] {
    const context = this.context(config, catches);
    try {
      return [config.definition.create(config.settings, context), context];
    } catch (error) {
      if (error instanceof BuildFailed) throw error;
      config.complain(describeError(error), error instanceof MissingResource ? 'unresolved' : 'error');
      throw new BuildFailed(describeError(error));
    }
  }

  private outputBehind(store: Store, config: ComponentConfig<'output'>): Sink {
    const outer = this.queueBeingBuilt;
    this.queueBeingBuilt = store;
    try {
      return this.output(config, CATCHES_NOTHING);
    } finally {
      this.queueBeingBuilt = outer;
    }
  }

  private refuser(reason: (message: Message) => Refusal, context: WholeContext): Sink {
    const output: Output = {
      write(batches) {
        throw new PartialFailure(new Map(batches.flat().map((message) => [message, reason(message)])));
      },
    };
    return this.writer(output, new Link('output', output, context), context);
  }

  private writer(output: Output, link: Link, context: WholeContext, config?: ComponentConfig): Sink {
    const writer = new Writer(output, link, context, {
      setAside: (refused) => this.failures.setAside(refused, context),
      isBuffered: this.queueBeingBuilt !== undefined || this.config.settings.buffer.definition.holds === 'on disk',
    });
    if (config?.definition.readsFlags) return writer;
    return this.errors.before(writer, config?.path ?? '', { ...context.checkpoint(''), isLast: true });
  }

  private link(kind: Link['kind'], component: ConstructorParameters<typeof Link>[1], context: WholeContext): Link {
    const link = new Link(kind, component, context);
    // An input that is started again takes the place of its last run. Copies stand side by side.
    const isSpent = (old: Link): boolean =>
      old.state === 'closed' && old.context.path === context.path && old.context.label === context.label;
    this.links = [...this.links.filter((old) => !isSpent(old)), link];
    return link;
  }
}
