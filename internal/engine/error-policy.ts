/** The top-level `error_handling`: what follows when a processor fails on a message. */
import { after } from '../base/awaitable.ts';
import { Backoff } from '../base/backoff.ts';
import { describeError, Refusal } from '../base/errors.ts';
import type { Context, Counter, Logger, Metrics } from '../component/context.ts';
import { PartialFailure, type Delivery, type Output, type Processor } from '../component/contracts.ts';
import type { Config } from '../config/load.ts';
import type { Settings } from '../config/schema.ts';
import { hasFailed } from '../flow/each-alone.ts';
import { sourceOf } from '../flow/trace.ts';
import type { Batch, ErrorSource, Message } from '../message/message.ts';

export class ErrorPolicy {
  readonly strategy: Settings['error_handling']['strategy'];
  /** Whether the strategy was turned off because the config deals with errors itself. */
  readonly isOverruled: boolean;

  constructor(private readonly config: Config) {
    const { strategy } = config.settings.error_handling;
    this.isOverruled = strategy !== 'none' && handlesErrors(config);
    this.strategy = this.isOverruled ? 'none' : strategy;
  }

  flagger(log: Logger, metrics: Metrics, source: ErrorSource): Context['flag'] {
    const { logger, error_handling } = this.config.settings;
    const { enabled, add_payload, sampling_ratio } = error_handling.log;
    let errors: Counter | undefined;
    return (message, error) => {
      const reason = describeError(error);
      (errors ??= metrics.counter('processor_error')).add(1);
      if (!enabled) (logger.log_all_errors ? log : log.limited).error(reason);
      else if (Math.random() < sampling_ratio) log.error(reason, add_payload ? { payload: message.text } : {});
      return message.withError(reason, source);
    };
  }

  around(processor: Processor): Processor {
    if (this.strategy === 'none') return processor;
    return this.strategy === 'reject' ? skippingFlagged(processor) : reprocessing(processor);
  }

  before(output: Output): Output {
    return this.strategy === 'reject' ? refusingFlagged(output) : output;
  }
}

const ERROR_HANDLERS = ['processor try', 'processor catch', 'processor retry', 'output reject_errored'];

function handlesErrors({ components, files }: Config): boolean {
  const mentionsErrors = (data: unknown): boolean =>
    typeof data === 'string' ? /\berror(ed)?\(\)|\.catch\(/.test(data) : Object.values(data ?? {}).some(mentionsErrors);
  return (
    components.some(({ definition }) => ERROR_HANDLERS.includes(`${definition.kind} ${definition.name}`)) ||
    files.some(({ data }) => mentionsErrors(data))
  );
}

/** A flagged message goes round later processors, so that none merges it into a good one. */
function skippingFlagged(processor: Processor): Processor {
  return {
    process(batch, signal, delivery) {
      if (!batch.some(hasFailed)) return processor.process(batch, signal, delivery);
      const good = batch.filter((message) => !hasFailed(message));
      return after(good.length === 0 ? [] : processor.process(good, signal, delivery), (made) => [
        ...made,
        batch.filter(hasFailed),
      ]);
    },
  };
}

function refusingFlagged(output: Output): Output {
  return {
    maxInFlight: output.maxInFlight,
    maxBatches: output.maxBatches,
    connect: output.connect?.bind(output),
    pressure: output.pressure?.bind(output),
    close: output.close?.bind(output),
    async write(batches, signal) {
      const flagged = batches.flat().filter(hasFailed);
      if (flagged.length === 0) return output.write(batches, signal);
      // A plain refusal has the engine narrow the write, which keeps the good messages in order.
      if (flagged.length < batches.flat().length) throw new Refusal('a processor failed');
      throw new PartialFailure(
        new Map(flagged.map((message) => [message, new Refusal(`a processor failed: ${message.error}`)])),
      );
    },
  };
}

/** Processes a failed message again, alone and with backoff, until it goes through. Its results take its place. */
function reprocessing(processor: Processor): Processor {
  async function redo(source: Message, signal: AbortSignal, delivery?: Delivery): Promise<Batch> {
    for (const backoff = new Backoff(); ;) {
      await backoff.wait(signal);
      const made = (await processor.process([source], signal, delivery)).flat();
      if (signal.aborted || !made.some(hasFailed)) return made;
    }
  }

  async function mend(
    batch: Batch,
    made: readonly Batch[],
    signal: AbortSignal,
    delivery?: Delivery,
  ): Promise<Batch[]> {
    const sources = new Set(batch.filter((message) => !hasFailed(message)));
    const failed = new Set(
      made
        .flat()
        .filter(hasFailed)
        .map((result) => sourceOf(result, sources)),
    );
    const redone = new Set<Message>();
    const mended: Batch[] = [];
    for (const results of made) {
      const kept: Batch[] = [];
      for (const result of results) {
        const source = sourceOf(result, sources);
        if (source === undefined || !failed.has(source)) kept.push([result]);
        else if (!redone.has(source)) kept.push(await redo(source, signal, delivery));
        if (source !== undefined) redone.add(source);
      }
      mended.push(kept.flat());
    }
    return mended.filter((results) => results.length > 0);
  }

  return {
    process: (batch, signal, delivery) =>
      after(processor.process(batch, signal, delivery), (made) =>
        made.some((results) => results.some(hasFailed)) ? mend(batch, made, signal, delivery) : made,
      ),
  };
}
