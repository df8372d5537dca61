/** One config's input, buffer, pipeline and output: built, run to the end, and shut down in order. */
import { aborted, sleep, untilAborted } from '../base/clock.ts';
import { asError, describeError } from '../base/errors.ts';
import type { Logger } from '../component/context.ts';
import type { MessageBuffer, Processor, Sink, Source, Store, StoreHost } from '../component/contracts.ts';
import type { DeadLetter, Emit } from '../component/transaction.ts';
import type { Config } from '../config/load.ts';
import { processing, type Stage } from '../flow/processing.ts';
import { ProgressOrder } from '../flow/progress-order.ts';
import { deliver } from '../flow/retrying.ts';
import { jsonText } from '../message/json-write.ts';
import type { State } from '../observe/status/report.ts';
import { stateFile } from '../store/state-file.ts';
import { Builder, CATCHES_NOTHING, type Services } from './builder.ts';
import { batchesAtOnce } from './concurrency.ts';
import { Lifetime } from './lifetime.ts';
import type { Link } from './link.ts';

/** The share of `shutdown_timeout` that work in flight gets. The rest is for closing. */
const DRAIN_SHARE = 0.75;
const OUTAGE_CHECK_MS = 50;
/** At shutdown, how long the deliveries in flight have to make room in a store that is full. */
const FULL_STORE_MS = 2000;

interface Parts {
  readonly input: Source;
  readonly buffer: MessageBuffer;
  readonly processor: Processor;
  readonly output: Sink;
}

export class Stream {
  readonly lifetime = new Lifetime();
  private readonly builder: Builder;
  private readonly log: Logger;
  /** Some are missing if the config has problems. It must not be run then. */
  private readonly parts: Parts;
  /** Whether it got as far as reading. */
  hasOpened = false;
  private isOpen = false;
  private readonly closings = new Map<string, Promise<void>>();

  /** Mistakes that show only now are added to the config's files. */
  constructor(
    readonly config: Config,
    private readonly services: Services,
    parent?: Builder,
  ) {
    const { settings } = config;
    const builder = (this.builder = new Builder(config, services, this.lifetime, parent));
    this.log = services.logs.logger(services.labels);
    this.parts = {
      input: builder.attempt(() => builder.input(settings.input))!,
      buffer: builder.attempt(() => builder.buffer(settings.buffer))!,
      processor: builder.processors(settings.pipeline.processors),
      output: builder.attempt(() => builder.output(settings.output, CATCHES_NOTHING))!,
    };
    builder.store = this.parts.buffer?.store;
    if (builder.needsStore)
      builder.store ??= stateFile(settings.state.path, builder.context({ label: '', path: 'root.state' }));
  }

  get links(): readonly Link[] {
    return this.builder.links;
  }

  /** Why it cannot do its work now. Empty when it can. */
  get unready(): string[] {
    if (!this.isOpen) return ['not running'];
    const waiting = this.links.filter((link) => link.state === 'connecting' || (link.state === 'up' && !link.healthy));
    return waiting.map(({ kind, context }) => `${kind} ${context.name} is not connected`);
  }

  stateAt(path: string): State | undefined {
    const link = this.links.findLast(({ context }) => context.path === path);
    if (link === undefined || link.state === 'new') return undefined;
    if (link.state === 'closed') return 'finished';
    return link.healthy ? 'working' : link.error === undefined ? 'connecting' : 'failing';
  }

  /** Resolves once everything is closed. `lifetime` then says how it went. */
  async run(): Promise<void> {
    const { lifetime, builder, parts } = this;
    if (builder.errors.isOverruled)
      this.log.warn('error_handling.strategy is off, because this config handles errors itself');
    try {
      const pipeline = processing(parts.processor, parts.output.send, lifetime.stopped, batchesAtOnce(this.config));
      await builder.open();
      for (const store of builder.stores) await store.open(this.storeHost(store, pipeline.send));
      await parts.output.start();
      this.isOpen = this.hasOpened = true;
      const finished = await untilAborted(
        Promise.race([this.flow(pipeline).then(() => true), this.deadline()]),
        lifetime.stopped,
      );
      if (!finished && !lifetime.isAbandoned) this.reportUnfinished();
    } catch (error) {
      lifetime.fail(asError(error));
    }
    this.isOpen = false;
    await this.close();
  }

  /** Runs until the input has ended or stopped, and all that it sent has been acknowledged. */
  private async flow(pipeline: Stage): Promise<void> {
    const { input, buffer, output } = this.parts;
    const { stopping } = this.lifetime;
    const read = async (): Promise<void> => {
      await input.run(this.entrance(), stopping);
      buffer.end();
      // Its acks then depend on no output.
      if (buffer.store) await this.once('input', () => input.close());
    };
    void aborted(stopping).then(() => output.drain());
    const delivering = buffer.run(pipeline.send, stopping);
    const replaying = this.builder.store?.replay();
    await Promise.all([delivering, read()]);
    await pipeline.idle();
    output.drain();
    await untilAborted(Promise.resolve(replaying), stopping);
    await this.once('input', () => input.close());
    await this.once('buffer', () => buffer.close());
    await this.once('output', () => output.close());
  }

  /** The way into the buffer, which depends on who keeps the positions. */
  private entrance(): Emit {
    const { buffer } = this.parts;
    const { store } = this.builder;
    if (store) {
      const { stopped, ackWaits } = this.lifetime;
      const send = buffer.store ? buffer.send : new ProgressOrder(store, buffer.send, stopped, ackWaits).send;
      return (transaction) => {
        for (const row of transaction.progress?.badRows ?? []) this.log.limited.warn(describeBadRow(row, KEPT));
        return send(transaction);
      };
    }
    return ({ batches, progress, ack }) => {
      for (const row of progress?.badRows ?? []) this.lifetime.incomplete(this.log, describeBadRow(row, NOT_KEPT));
      return batches.length === 0 ? ack() : buffer.send({ batches, ack });
    };
  }

  /** Resolves when a shutdown should wait no longer. */
  private async deadline(): Promise<false> {
    const { stopping, stopped } = this.lifetime;
    await aborted(stopping);
    const { buffer, shutdown_timeout } = this.config.settings;
    const began = performance.now();
    const isForgetful = this.config.components.some(({ definition }) => definition.cannotRedeliver);
    const hasOnlyCopy = buffer.definition.name === 'memory' || (isForgetful && !this.parts.buffer.store);
    if (this.lifetime.isReloading && hasOnlyCopy)
      this.log.info('The reload waits for messages that are only in memory');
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
    return this.services.metrics.total('output_sent', this.services.labels);
  }

  /** An outage is not worth waiting out when the rows are safe on disk, or when the program is failing anyway. */
  private isWaitingInVain(waitedMs: number): boolean {
    if (waitedMs > FULL_STORE_MS && this.builder.stores.some((store) => store.isFull)) return true;
    if (this.lifetime.failure) return this.links.some((link) => link.kind === 'output' && !link.healthy);
    const { store } = this.parts.buffer;
    return store !== undefined && this.inputsAreDone && this.outputError(store) !== undefined;
  }

  private get inputsAreDone(): boolean {
    return this.links.every((link) => link.kind === 'output' || link.state === 'closed' || link.state === 'new');
  }

  private reportUnfinished(): void {
    const { store } = this.parts.buffer;
    if (store) this.log.info('What has not been delivered stays in the buffer');
    if (this.lifetime.failure) return;
    if (!store) this.lifetime.incomplete(this.log, 'Shutdown ran out of time with messages not delivered');
    // An input that keeps a position reads them again.
    else if (!this.inputsAreDone && !this.builder.needsStore)
      this.lifetime.incomplete(this.log, 'Shutdown came before the buffer had taken all that the input had read');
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
      if (result.status === 'rejected') this.log.error(`Could not close cleanly: ${describeError(result.reason)}`);
    }
    for (const store of this.builder.stores)
      await store.close().catch((error: unknown) => this.lifetime.fail(asError(error)));
  }

  /** The error of an output that this store's messages go to with no other queue in between. */
  private outputError(store: Store): string | undefined {
    const { builder } = this;
    const isFedByStore = ({ context }: Link): boolean => (builder.queueOf.get(context.path) ?? builder.store) === store;
    return this.links.find((link) => link.kind === 'output' && link.error !== undefined && isFedByStore(link))?.error;
  }

  private storeHost(store: Store, pipeline: Emit): StoreHost {
    const { ackWaits } = this.lifetime;
    return {
      redeliver: (name) => {
        const output = this.builder.outputs.get(name);
        return output && ((batch) => ackWaits.during(deliver(output.send, [batch])));
      },
      resubmit: (batch) => ackWaits.during(deliver(pipeline, [batch])),
      outputError: () => this.outputError(store),
    };
  }
}

const KEPT = 'which goes to the dead letters';
const NOT_KEPT = 'and there is no sqlite buffer to keep it in';

function describeBadRow({ message, reason, component }: DeadLetter, fate: string): string {
  return `${component} could not read a record, ${fate}: ${reason} ${jsonText(message.metadata)}`;
}
