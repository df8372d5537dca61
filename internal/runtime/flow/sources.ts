/** Ways to put something behind a running input. */
import type { StageContext } from '../../core/component/context.ts';
import type { Checkpoint, Processor, Source } from '../../core/component/contracts.ts';
import type { BatchPolicy } from '../../core/component/fields.ts';
import { batching } from './batcher.ts';
import { processing } from './processing.ts';

/** A source that reads its children with `run`, and closes them with itself. */
export function sourceOver(children: readonly Source[], run: Source['run']): Source {
  return {
    run,
    async close() {
      await Promise.all(children.map((child) => child.close()));
    },
  };
}

export function processedSource(source: Source, processor: Processor, checkpoint: Checkpoint): Source {
  return sourceOver([source], async (emit, signal) => {
    const stage = processing(processor, checkpoint, emit);
    await source.run(stage.send, signal);
    await stage.idle();
  });
}

export function batchedSource(source: Source, policy: BatchPolicy, context: StageContext): Source {
  const makeBatcher = batching(policy, context);
  return sourceOver([source], async (emit, signal) => {
    const batcher = makeBatcher(emit);
    await source.run(batcher.send, signal);
    batcher.drain();
    await batcher.idle();
  });
}
