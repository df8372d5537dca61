/** One config's input, buffer, pipeline and output: built, run to the end, and shut down in order. */
import { availableParallelism } from 'node:os';
import { aborted, sleep, untilAborted } from '../base/clock.ts';
import { asError, describeError } from '../base/errors.ts';
import type { Logger } from '../component/context.ts';
import type { MessageBuffer, Processor, Sink, Source, StoreHost } from '../component/contracts.ts';
import type { DeadLetter, Emit } from '../component/transaction.ts';
import type { Config } from '../config/load.ts';
import { processing } from '../flow/processing.ts';
import { ProgressOrder } from '../flow/progress-order.ts';
import { deliver } from '../flow/retrying.ts';
import { jsonText } from '../message/json-write.ts';
import { stateFile } from '../store/state-file.ts';
import { Builder, CATCHES_NOTHING, type Services } from './builder.ts';
import { Lifetime } from './lifetime.ts';
import type { Link } from './link.ts';

/** The share of `shutdown_timeout` that work in flight gets. The rest is for closing. */
const DRAIN_SHARE = 0.75;
const OUTAGE_CHECK_MS = 50;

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
    services: Services,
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

  get links(): Link[] {
    return [...this.builder.links.values()];
  }

  /** Why it cannot do its work now. Empty when it can. */
  get unready(): string[] {
    if (!this.isOpen) return ['not running'];
    const waiting = this.links.filter((link) => link.state === 'connecting' || (link.state === 'up' && !link.healthy));
    return waiting.map(({ kind, context }) => `${kind} ${context.name} is not connected`);
  }

  /** Resolves once everything is closed. `lifetime` then says how it went. */
  async run(): Promise<void> {
    const { lifetime, builder, parts } = this;
    if (builder.errors.isOverruled)
      this.log.warn('error_handling.strategy is off, because this config handles errors itself');
    try {
      await builder.store?.open(this.storeHost());
      await parts.output.start();
      this.isOpen = this.hasOpened = true;
      const finished = await untilAborted(
        Promise.race([this.flow().then(() => true), this.deadline()]),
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
  private async flow(): Promise<void> {
    const { input, buffer, processor, output } = this.parts;
    const { stopping, stopped } = this.lifetime;
    const { threads } = this.config.settings.pipeline;
    const pipeline = processing(processor, output.send, stopped, threads > 0 ? threads : availableParallelism());
    void aborted(stopping).then(() => output.drain());
    await Promise.all([
      buffer.run(pipeline.send, stopping),
      input.run(this.entrance(), stopping).then(() => buffer.end()),
    ]);
    await pipeline.idle();
    output.drain();
    await this.once('input', () => input.close());
    await this.once('buffer', () => buffer.close());
    await this.once('output', () => output.close());
  }

  /** The way into the buffer, which depends on who keeps the positions. */
  private entrance(): Emit {
    const { buffer } = this.parts;
    const { store } = this.builder;
    if (store) {
      const send = buffer.store ? buffer.send : new ProgressOrder(store, buffer.send, this.lifetime.stopped).send;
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
    // A reload can afford to wait for messages that exist nowhere else.
    const isPatient = (): boolean =>
      this.lifetime.isReloading && this.config.settings.buffer.definition.name === 'memory';
    let left = this.config.settings.shutdown_timeout * DRAIN_SHARE;
    do {
      const before = performance.now();
      await sleep(OUTAGE_CHECK_MS, stopped);
      if (!isPatient()) left -= performance.now() - before;
    } while (!stopped.aborted && left > 0 && !this.isWaitingInVain());
    return false;
  }

  /** An outage is not worth waiting out when the rows are safe on disk, or when the program is failing anyway. */
  private isWaitingInVain(): boolean {
    const inputsDone = this.links.every(
      (link) => link.kind === 'output' || link.state === 'closed' || link.state === 'new',
    );
    if (this.lifetime.failure) return this.links.some((link) => link.kind === 'output' && !link.healthy);
    return this.parts.buffer.store !== undefined && inputsDone && this.outputError() !== undefined;
  }

  private reportUnfinished(): void {
    if (this.parts.buffer.store) this.log.info('What has not been delivered stays in the buffer');
    else if (!this.lifetime.failure)
      this.lifetime.incomplete(this.log, 'Shutdown ran out of time with messages not delivered');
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
    await this.builder.store?.close().catch((error: unknown) => this.lifetime.fail(asError(error)));
  }

  private outputError(): string | undefined {
    return this.links.find((link) => link.kind === 'output' && link.error !== undefined)?.error;
  }

  private storeHost(): StoreHost {
    return {
      redeliver: (name) => {
        const output = this.builder.outputs.get(name);
        return output && ((batch) => deliver(output.send, [batch]));
      },
      outputError: () => this.outputError(),
    };
  }
}

const KEPT = 'which goes to the dead letters';
const NOT_KEPT = 'and there is no sqlite buffer to keep it in';

function describeBadRow({ message, reason, component }: DeadLetter, fate: string): string {
  return `${component} could not read a record, ${fate}: ${reason} ${jsonText(message.metadata)}`;
}
