/** The top-level `error_handling`: what follows when a processor fails on a message. */
import { describeError, Outage } from '../../core/base/errors.ts';
import { once } from '../../core/base/once.ts';
import type { ProcessorContext, Counter, Logger, Metrics } from '../../core/component/context.ts';
import type { Checkpoint, Processor, Sink } from '../../core/component/contracts.ts';
import type { Emit } from '../../core/component/transaction.ts';
import { Fault, type ErrorSource } from '../../core/message/fault.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import type { Config } from '../config/load.ts';
import { withholding } from '../flow/checkpoint.ts';
import { guarded } from '../flow/guard.ts';
import { sinkOver } from '../flow/sinks.ts';
import type { Streak } from '../health/streak.ts';
import type { FlagReaders } from './flag-readers.ts';
import type { Outages } from './outages.ts';

export class ErrorPolicy {
  /** Under the strategy `none`, a flag is only a note on its message, as in Bento. */
  readonly isOff: boolean;

  constructor(
    private readonly config: Config,
    private readonly readers: FlagReaders,
    private readonly outages: Outages,
  ) {
    this.isOff = config.settings.error_handling.strategy === 'none';
  }

  flagger(log: Logger, metrics: Metrics, source: ErrorSource, streak: Streak): ProcessorContext['flag'] {
    const { logger, error_handling } = this.config.settings;
    const { enabled, add_payload, sampling_ratio } = error_handling.log;
    const isReadLater = once(() => this.readers.after(source.path));
    let errors: Counter | undefined;

    function report(message: Message, reason: string): void {
      if (!enabled) (logger.log_all_errors ? log : log.limited).error(reason);
      else if (Math.random() < sampling_ratio) log.error(reason, add_payload ? { payload: message.text } : {});
    }

    return (message, error) => {
      const reason = describeError(error);
      (errors ??= metrics.counter('processor_error')).add(1);
      // An outage may last for days, so the same error is logged only once.
      if (this.outages.at(source.path)?.reason !== reason) report(message, reason);
      const cause = error instanceof Error ? error.cause : undefined;
      const inner = cause instanceof Fault ? cause : undefined;
      const isOutage = error instanceof Outage || cause instanceof Outage || error_handling.strategy === 'retry';
      const fault =
        message.fault ?? new Fault(inner?.cause ?? { reason, source }, message.identity, inner?.isOutage ?? isOutage);
      if (this.isOff) fault.handle();
      else if (!isReadLater()) fault.finalize();
      if (fault.isFinal && !fault.isOutage && !message.identity.origin.requester) streak.failed(1);
      return message.withFlag({ reason, source, fault });
    };
  }

  around(processor: Processor, path: string): Processor {
    if (this.isOff) return processor;
    const reads = once(() => this.readers.within(path));
    const isReadLater = once(() => this.readers.after(path));
    return guarded(processor, {
      get reads() {
        return reads();
      },
      get isReadLater() {
        return isReadLater();
      },
      waitOut: this.outages.waitOut,
    });
  }

  /** Lets no fault through to the output at `path`, unless that output's own fields read the flag. */
  before(sink: Sink, path: string, checkpoint: Checkpoint): Sink {
    if (this.isOff) return sink;
    const isOwn = (field: string): boolean =>
      field.startsWith(`${path}.`) && !/\.(processors|batching)\./.test(field.slice(path.length));
    const fields = this.config.fields.filter((field) => field.compiled.readsFlag && isOwn(field.path));
    const send = withholding(checkpoint, sink.send);

    function consultFields(batch: Batch, index: number): void {
      for (const { compiled } of fields) {
        try {
          if ('query' in compiled) compiled.query(batch, index);
          else compiled.text(batch, index);
        } catch {
          // The output will meet the same failure, and report it.
        }
      }
    }

    const gate: Emit = ({ batches, ack }) => {
      if (fields.length > 0)
        for (const batch of batches) batch.forEach(({ fault }, index) => fault && consultFields(batch, index));
      return send({ batches, ack });
    };
    return sinkOver([sink], gate);
  }
}
