/** Wraps components so that they give Bento's standard metrics. */
import { after, type Awaitable } from '../../core/base/awaitable.ts';
import { refusalOrOutage } from '../../core/base/errors.ts';
import type { Context, Metrics, ProcessorContext, Timer } from '../../core/component/context.ts';
import type { Cache, MessageBuffer, Processor, RateLimit } from '../../core/component/contracts.ts';
import type { Emit } from '../../core/component/transaction.ts';
import { countMessages, hasFault, type Batch } from '../../core/message/message.ts';
import type { Streak } from '../health/streak.ts';

function traffic(metrics: Metrics, kind: string, direction: string): (messages: number, batches: number) => void {
  const messageCount = metrics.counter(`${kind}_${direction}`);
  const batchCount = metrics.counter(`${kind}_batch_${direction}`);
  return (messages, batches) => {
    messageCount.add(messages);
    batchCount.add(batches);
  };
}

/** The result never throws: where `processor` does, the whole batch is flagged. */
export function measuredProcessor(processor: Processor, context: ProcessorContext, streak: Streak): Processor {
  const received = traffic(context.metrics, 'processor', 'received');
  const sent = traffic(context.metrics, 'processor', 'sent');
  const latency = context.metrics.timer('processor_latency_ns');
  context.metrics.counter('processor_error');

  const flagAll = (batch: Batch, error: unknown): Batch[] => [batch.map((message) => context.flag(message, error))];

  function finish(made: readonly Batch[], started: number): readonly Batch[] {
    latency.stop(started);
    sent(countMessages(made), made.length);
    if (streak.isInDoubt && (made.length === 0 || !made.every((batch) => batch.every(hasFault)))) streak.passed();
    return made;
  }

  function finishLater(result: Promise<readonly Batch[]>, batch: Batch, started: number): Promise<readonly Batch[]> {
    return result.then(
      (made) => finish(made, started),
      (error: unknown) => finish(flagAll(batch, error), started),
    );
  }

  return {
    process(batch, signal, receipt) {
      received(batch.length, 1);
      const started = latency.start();
      try {
        const result = processor.process(batch, signal, receipt);
        return result instanceof Promise ? finishLater(result, batch, started) : finish(result, started);
      } catch (error) {
        return finish(flagAll(batch, error), started);
      }
    },
  };
}

/** Times each transaction until its ack. */
export function timed(emit: Emit, latency: Timer): Emit {
  return ({ batches, progress, ack }) => {
    const started = latency.start();
    return emit({
      batches,
      progress,
      ack(failures) {
        latency.stop(started);
        ack(failures);
      },
    });
  };
}

export function measuredBuffer(buffer: MessageBuffer, { metrics }: Context): MessageBuffer {
  const received = traffic(metrics, 'buffer', 'received');
  const sent = traffic(metrics, 'buffer', 'sent');
  const latency = metrics.timer('buffer_latency_ns');

  function counted(emit: Emit): Emit {
    const send = timed(emit, latency);
    return (transaction) => {
      sent(countMessages(transaction.batches), transaction.batches.length);
      return send(transaction);
    };
  }

  return {
    store: buffer.store,
    send(transaction) {
      received(countMessages(transaction.batches), transaction.batches.length);
      return buffer.send(transaction);
    },
    end: () => buffer.end(),
    run: (emit, signal) => buffer.run(counted(emit), signal),
    close: () => buffer.close(),
  };
}

/** Runs `work`, and tells `onError` of a failure before passing it on as a refusal or an outage. */
function watched<T>(work: () => Awaitable<T>, onResult: (result: T) => void, onError: () => void): Awaitable<T> {
  const fail = (error: unknown): never => {
    onError();
    throw refusalOrOutage(error);
  };
  try {
    const pending = work();
    return after(pending instanceof Promise ? pending.catch(fail) : pending, (result) => {
      onResult(result);
      return result;
    });
  } catch (error) {
    return fail(error);
  }
}

export function measuredCache(cache: Cache, { metrics }: Context): Cache {
  function operation<A extends unknown[], T>(
    name: string,
    run: (...args: A) => Awaitable<T>,
    miss?: { metric: string; result: T },
  ): (...args: A) => Awaitable<T> {
    const labels = { operation: name };
    const succeeded = metrics.counter('cache_success', labels);
    const failed = metrics.counter('cache_error', labels);
    const missed = miss && metrics.counter(miss.metric, labels);
    const latency = metrics.timer('cache_latency_ns', labels);
    return (...args) => {
      const started = latency.start();
      const count = (result: T): void => {
        latency.stop(started);
        (missed && result === miss.result ? missed : succeeded).add(1);
      };
      return watched(
        () => run(...args),
        count,
        () => failed.add(1),
      );
    };
  }

  return {
    get: operation('get', cache.get.bind(cache), { metric: 'cache_not_found', result: undefined }),
    set: operation('set', cache.set.bind(cache)),
    add: operation('add', cache.add.bind(cache), { metric: 'cache_duplicate', result: false }),
    delete: operation('delete', cache.delete.bind(cache)),
    check: cache.check,
  };
}

export function measuredRateLimit(limit: RateLimit, { metrics }: Context): RateLimit {
  const checked = metrics.counter('rate_limit_checked');
  const triggered = metrics.counter('rate_limit_triggered');
  const failed = metrics.counter('rate_limit_error');
  return {
    take(bytes) {
      checked.add(1);
      return watched(
        () => limit.take(bytes),
        (wait) => triggered.add(Number(wait > 0)),
        () => failed.add(1),
      );
    },
  };
}
