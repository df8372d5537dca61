import { weighBatches, type Batch, type Metadata } from '../../core/message/message.ts';
import { weigh } from '../../core/message/value.ts';

/** What V8 spends on a batch's array, and on a message and its identity, beyond what a weight counts. */
const BATCH_BYTES = 64;
const MESSAGE_BYTES = 144;
/** The heap grows by half before its garbage is collected. */
const WITH_GARBAGE = 1.5;

/**
 * What it costs the process to hold these for long, for the limits that users set. It takes longer to work out than a
 * weight, which leaves out most of what a short row costs. `extra` is what the holder adds to each message.
 */
export function footprint(batches: readonly Batch[], extra: number = 0): number {
  let total = weighBatches(batches);
  let shared: Metadata | undefined;
  for (const batch of batches) {
    total += BATCH_BYTES + batch.length * (MESSAGE_BYTES + extra);
    for (const { metadata } of batch) if (metadata !== shared) total += weigh((shared = metadata));
  }
  return Math.ceil(total * WITH_GARBAGE);
}
