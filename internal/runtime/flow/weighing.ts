/**
 * Makes the weight of processors' results true, so that the limits of later queues bound memory. A small result can keep
 * far more than itself alive: any text that it was cut from, and the message that it came of, which waits for its ack.
 */
import { KIB } from '../../core/base/units.ts';
import { weighBatches, type Batch, type Metadata } from '../../core/message/message.ts';
import { ownCopy } from '../../core/message/own-copy.ts';
import { isArray } from '../../core/message/value.ts';

/** What each of some batches became. */
export type Results = readonly (readonly Batch[])[];

/**
 * Large texts may come and go unseen within one mapping, but they take time. So results that come faster than this
 * cannot have been cut from much, and for those that come slower, a copy costs next to nothing.
 */
const BYTES_A_MS = 4 * KIB;
/** Reading the clock costs as much as a small mapping does, so it waits for this much while results come fast. */
const BYTES_BETWEEN_LOOKS = 8 * KIB;
const NEGLIGIBLE_BYTES = 4 * KIB;

/** Weighs results as they are made, and frees slow ones of what they were cut from. */
export class Scales {
  private recent: (readonly Batch[])[] = [];
  private recentWeight = 0;
  private lookedAt = performance.now();
  private isSlow = true;
  private metadata: { given: Metadata; own: Metadata } | undefined;

  weigh(made: readonly Batch[]): number {
    const weight = weighBatches(made);
    if (weight === 0) return 0;
    this.recent.push(made);
    this.recentWeight += weight;
    if (this.isSlow || this.recentWeight >= BYTES_BETWEEN_LOOKS) this.look();
    return weight;
  }

  private look(): void {
    const now = performance.now();
    this.isSlow = this.recentWeight < (now - this.lookedAt) * BYTES_A_MS;
    if (this.isSlow) for (const message of this.recent.flat(2)) message.standAlone(this.ownMetadata(message.metadata));
    this.recent = [];
    this.recentWeight = 0;
    this.lookedAt = now;
  }

  /** Neighbours go on sharing their metadata, and its lists of columns. A store then writes those once. */
  private ownMetadata(given: Metadata): Metadata {
    if (this.metadata?.given !== given) {
      const fields = Object.entries(given).map(([key, value]) => [key, isArray(value) ? value : ownCopy(value)]);
      this.metadata = { given, own: Object.fromEntries(fields) as Metadata };
    }
    return this.metadata.own;
  }
}

/** Equal results, which together weigh no less than the `sources` that they came of. `weight` is their own. */
export function asHeavyAs(sources: readonly Batch[], results: Results, weight: number): Results {
  const lacking = weight === 0 ? 0 : weighBatches(sources) - weight;
  if (lacking < NEGLIGIBLE_BYTES) return results;
  const at = results.findLastIndex((made) => made.length > 0);
  const made = results[at]!;
  const batch = made.at(-1)!;
  return results.with(at, made.with(-1, batch.with(-1, batch.at(-1)!.keepingAlive(lacking))));
}
