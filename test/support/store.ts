/** Runs a queue in the test's own process, with nothing of the engine around it. */
import { onTestFinished } from 'vitest';
import { AckWaits } from '../../internal/core/base/ack-waits.ts';
import type { Context } from '../../internal/core/component/context.ts';
import type { Emit, Progress } from '../../internal/core/component/transaction.ts';
import type { Batch } from '../../internal/core/message/message.ts';
import { PASS_THROUGH } from '../../internal/runtime/flow/chain.ts';
import { Queue, queueFields } from '../../internal/store/queue.ts';

export async function openQueue(path: string, fields: object = {}) {
  const stop = new AbortController();
  const nothing = () => {};
  const log = { info: nothing, warn: nothing, error: nothing, limited: { info: nothing, error: nothing } };
  const context = {
    ackWaits: new AckWaits(),
    name: 'root.buffer',
    log,
    health: { raise: nothing, clear: nothing, lost: nothing },
    metrics: { observe: nothing, counter: () => ({ add: nothing }) },
    stopping: stop.signal,
    stopped: stop.signal,
    processors: () => PASS_THROUGH,
    checkpoint: () => ({ open: nothing, stopped: stop.signal }),
    claim: nothing,
    incomplete: nothing,
    fail(error: Error) {
      throw error;
    },
  } as unknown as Context;
  const queue = new Queue(queueFields.parse({ path, ...fields }), context);
  await queue.store.open({ redeliver: () => undefined, resubmit: async () => undefined, outputError: () => undefined });

  async function close() {
    if (stop.signal.aborted) return;
    stop.abort();
    await queue.close();
    await queue.store.close();
  }
  onTestFinished(close);

  return {
    queue,
    close,
    state: () => queue.store.client.state,
    write: (batches: readonly Batch[], progress?: Progress) =>
      new Promise((ack) => void queue.send({ batches, progress, ack })),
    run: (emit: Emit) => queue.run(emit, stop.signal),
    /** Delivers and returns all that is stored. */
    async drain() {
      const drained: Batch[] = [];
      queue.end();
      await queue.run(({ batches, ack }) => {
        drained.push(...batches);
        ack();
      }, stop.signal);
      return drained;
    },
  };
}
