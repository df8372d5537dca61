/** One config's input, buffer, pipeline and output: built, run to the end, and shut down in order. */
import { allOf } from '../../core/base/awaitable.ts';
import { aborted, sleep, untilAborted } from '../../core/base/clock.ts';
import { asError, describeError } from '../../core/base/errors.ts';
import type { Context } from '../../core/component/context.ts';
import type {
  Checkpoint,
  MessageBuffer,
  Processor,
  Sink,
  Source,
  Store,
  StoreHost,
} from '../../core/component/contracts.ts';
import type { Ack, DeadLetter, Emit } from '../../core/component/transaction.ts';
import { jsonText } from '../../core/message/json-write.ts';
import type { Config } from '../config/load.ts';
import { AckJoin } from '../flow/ack-join.ts';
import { processing, type Stage } from '../flow/processing.ts';
import { ProgressOrder } from '../flow/progress-order.ts';
import { Builder, CATCHES_NOTHING } from './builder.ts';
import { batchesAtOnce } from './concurrency.ts';
import { Lifetime } from './lifetime.ts';
import type { Link } from './link.ts';
import type { Services } from './services.ts';
import { StreamHealth } from './stream-health.ts';

/** The share of `shutdown_timeout` that work in flight gets. The rest is for closing. */
const DRAIN_SHARE = 0.75;
const OUTAGE_CHECK_MS = 50;
/** At shutdown, how long the deliveries in flight have to make room in a store that is full. */
const FULL_STORE_MS = 2000;

interface Parts {
  readonly input: Source;
  readonly buffer: MessageBuffer;
  readonly processor: Processor;
  readonly checkpoint: Checkpoint;
  readonly output: Sink;
}

export class Stream {
  readonly lifetime = new Lifetime();
  readonly health: StreamHealth;
  private readonly builder: Builder;
  private readonly own: Pick<Context, 'log' | 'health'>;
  /** Some are missing if the config has problems. It must not be run then. */
  private readonly parts: Parts;
  /** Whether it got as far as reading. */
  hasOpened = false;
  /** Whether its input ended by itself. */
  isFinite = false;
  private readonly closings = new Map<string, Promise<void>>();

  /** Mistakes that show only now are added to the config's files. */
  constructor(
    readonly config: Config,
    readonly services: Services,
    parent?: Builder,
  ) {
    const { settings } = config;
    const builder = (this.builder = new Builder(config, services, this.lifetime, parent));
    const log = services.logs.logger(services.labels);
    this.own = { log, health: builder.health.add({ label: '', path: 'root' }, log) };
    this.health = new StreamHealth(builder, this.own.health, parent);
    this.parts = {
      input: builder.attempt(() => builder.input(settings.input))!,
      buffer: builder.attempt(() => builder.buffer(settings.buffer))!,
      processor: builder.processors(settings.pipeline.processors),
      checkpoint: builder.context({ label: '', path: 'root.pipeline' }).checkpoint('processors'),
      output: builder.attempt(() => builder.output(settings.output, CATCHES_NOTHING))!,
    };
    builder.stores.main = this.parts.buffer?.store ?? (builder.needsStore ? builder.stores.stateFile() : undefined);
  }

  /** Those that this run has added dead letters to. */
  get storesWithNewLetters(): Store[] {
    return this.builder.stores.all.filter(({ letters }) => letters.added > 0 && letters.held > 0);
  }

  private get links(): readonly Link[] {
    return this.builder.links;
  }

  /** Resolves once everything is closed. `lifetime` then says how it went. */
  async run(): Promise<void> {
    const { lifetime, builder, parts } = this;
    try {
      const pipeline = processing(parts.processor, parts.checkpoint, parts.output.send, batchesAtOnce(this.config));
      await builder.open();
      await builder.stores.open((store) => this.storeHost(store, pipeline.send));
      await parts.output.start();
      this.hasOpened = true;
      this.health.started();
      const finished = await untilAborted(
        Promise.race([this.flow(pipeline).then(() => true), this.deadline()]),
        lifetime.stopped,
      );
      if (!finished && !lifetime.isAbandoned) this.reportUnfinished();
    } catch (error) {
      lifetime.fail(asError(error));
    }
    this.health.closing();
    await this.close();
    this.health.ended(lifetime.failure, this.isFinite);
  }

  /** Runs until the input has ended or stopped, and all that it sent has been acknowledged. */
  private async flow(pipeline: Stage): Promise<void> {
    const { input, buffer, output } = this.parts;
    const { stopping } = this.lifetime;
    const replaying = Promise.resolve(this.builder.stores.of('root')?.replay());
    const read = async (): Promise<void> => {
      await Promise.all([input.run(this.entrance(), stopping), untilAborted(replaying, stopping)]);
      this.isFinite = !stopping.aborted;
      await this.lifetime.endInput();
      buffer.end();
      // Its acks then depend on no output.
      if (buffer.store) await this.once('input', () => input.close());
    };
    void aborted(stopping).then(() => output.drain());
    await Promise.all([buffer.run(pipeline.send, stopping), read()]);
    await pipeline.idle();
    output.drain();
    await untilAborted(
      replaying.then((replay) => replay?.settled),
      stopping,
    );
    await this.once('input', () => input.close());
    await this.once('buffer', () => buffer.close());
    await this.once('output', () => output.close());
  }

  /** The way into the buffer, which depends on who keeps the positions. */
  private entrance(): Emit {
    const { buffer } = this.parts;
    const { stores } = this.builder;
    const { stopped, ackWaits } = this.lifetime;
    const report = (rows: readonly DeadLetter[]): void => {
      for (const row of rows) if (row.stage === 'input') this.own.log.limited.warn(describeBadRow(row, KEPT));
    };
    if (stores.main) {
      const send = buffer.store ? buffer.send : new ProgressOrder(stores.main, buffer.send, stopped, ackWaits).send;
      return (transaction) => {
        report(transaction.progress?.badRows ?? []);
        return send(transaction);
      };
    }
    return ({ batches, progress, ack }) => {
      const join = new AckJoin(ack);
      const setAside = async (rows: readonly DeadLetter[], done: Ack): Promise<void> => {
        if (await stores.setAside(rows, 'root')) report(rows);
        else for (const row of rows) this.lifetime.incomplete(this.own, describeBadRow(row, NOT_KEPT));
        done();
      };
      const stored = progress?.badRows.length ? setAside(progress.badRows, join.part()) : undefined;
      const pressure =
        batches.length === 0
          ? undefined
          : buffer.send({ batches, progress: stored ? undefined : progress, ack: join.part() });
      join.seal();
      return allOf([stored, pressure]);
    };
  }

  /** Resolves when a shutdown should wait no longer. */
  private async deadline(): Promise<false> {
    const { stopping, stopped } = this.lifetime;
    await aborted(stopping);
    const { buffer, shutdown_timeout } = this.config.settings;
    const began = performance.now();
    const isForgetful = this.config.components.some(({ definition }) => definition.cannotRedeliver);
    const hasOnlyCopy = buffer.definition.holds === 'in memory' || (isForgetful && !this.parts.buffer.store);
    if (this.lifetime.isReloading && hasOnlyCopy)
      this.own.log.info('The reload waits for messages that are only in memory');
    let since = began;
    let delivered = this.delivered;
    do {
      await sleep(OUTAGE_CHECK_MS, stopped);
      // A reload can afford to wait for messages that exist nowhere else, and for any that are moving.
      const isMoving = !this.parts.buffer.store && this.delivered > delivered;
      if (this.lifetime.isReloading && (hasOnlyCopy || isMoving)) since = performance.now();
      delivered = this.delivered;
    } while (
      !stopped.aborted &&
      performance.now() - since < shutdown_timeout * DRAIN_SHARE &&
      !this.isWaitingInVain(performance.now() - began)
    );
    return false;
  }

  private get delivered(): number {
    return this.services.metrics.total('output_sent');
  }

  /** An outage is not worth waiting out when the rows are safe on disk, or when the program is failing anyway. */
  private isWaitingInVain(waitedMs: number): boolean {
    if (waitedMs > FULL_STORE_MS && this.builder.stores.all.some((store) => store.isFull)) return true;
    const isWaiting = this.builder.outages.causes.length > 0;
    if (this.lifetime.failure) return isWaiting || this.links.some((link) => link.kind === 'output' && !link.healthy);
    const { store } = this.parts.buffer;
    return store !== undefined && this.inputsAreDone && this.outputError(store) !== undefined;
  }

  private get inputsAreDone(): boolean {
    return this.links.every((link) => link.kind === 'output' || link.state === 'closed' || link.state === 'new');
  }

  private reportUnfinished(): void {
    const { store } = this.parts.buffer;
    if (store) this.own.log.info('What has not been delivered stays in the buffer');
    if (this.lifetime.failure) return;
    if (!store) this.lifetime.incomplete(this.own, 'Shutdown ran out of time with messages not delivered');
    // An input that keeps a position reads them again.
    else if (!this.inputsAreDone && !this.builder.needsStore)
      this.lifetime.incomplete(this.own, 'Shutdown came before the buffer had taken all that the input had read');
  }

  private once(part: string, close: () => Promise<void>): Promise<void> {
    if (!this.closings.has(part)) this.closings.set(part, close());
    return this.closings.get(part)!;
  }

  private async close(): Promise<void> {
    const { input, buffer, output } = this.parts;
    this.lifetime.halt();
    const closing = Promise.allSettled([
      this.once('input', () => input.close()),
      this.once('buffer', () => buffer.close()),
      this.once('output', () => output.close()),
      this.builder.close(),
    ]);
    const limit = AbortSignal.timeout(Math.ceil((this.config.settings.shutdown_timeout * (1 - DRAIN_SHARE)) / 2));
    for (const result of (await untilAborted(closing, limit)) ?? []) {
      if (result.status === 'rejected') this.own.log.error(`Could not close cleanly: ${describeError(result.reason)}`);
    }
    for (const store of this.builder.stores.all)
      await store.close().catch((error: unknown) => this.lifetime.fail(asError(error)));
  }

  /** The error of an output that this store's messages go to with no other queue in between. */
  private outputError(store: Store): string | undefined {
    const { builder } = this;
    const isFedByStore = ({ context }: Link): boolean => builder.stores.of(context.path) === store;
    const failing = this.links.find((link) => link.kind === 'output' && link.error !== undefined && isFedByStore(link));
    return (
      failing?.error ??
      builder.outages.causes.find(({ source }) => builder.stores.of(source?.path ?? '') === store)?.reason
    );
  }

  private storeHost(store: Store, pipeline: Emit): StoreHost {
    return {
      needsSeats: this.builder.needsSeats && store === this.parts.buffer.store,
      redeliver: (name) => this.builder.outputs.get(name)?.send,
      reprocess: (name) => this.services.entrances.find(name),
      reread: (name, reason) => this.builder.rereaders.find(name, reason),
      resubmit: pipeline,
      outputError: () => this.outputError(store),
      findings: this.services.findings,
    };
  }
}

const KEPT = 'which goes to the dead letters';
const NOT_KEPT = 'and there is nowhere to keep it';

function describeBadRow({ batch, reason, component }: DeadLetter, fate: string): string {
  const { table: _, row_id: __, ...place } = batch[0]!.metadata;
  return `${component} could not read a record, ${fate}: ${reason} ${jsonText(place)}`;
}
