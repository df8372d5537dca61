/** How much of a config's pipeline runs at once. */
import { availableParallelism } from 'node:os';
import type { ComponentConfig } from '../../core/component/define.ts';
import type { Config } from '../config/load.ts';
import type { Concurrency } from '../flow/processing.ts';

const PIPELINE = 'root.pipeline.';
/** Enough to fill a round trip to a database or a cache. */
const OVERLAPPING_BATCHES = 256;

export function isInPipeline(path: string): boolean {
  return path.startsWith(PIPELINE);
}

export function threadsOf({ settings }: Config): number {
  return settings.pipeline.threads > 0 ? settings.pipeline.threads : availableParallelism();
}

/** A pipeline that only looks things up takes many batches at once, unless its config says how many. */
export function overlapsLookUps({ settings, components, fields }: Config): boolean {
  const parts = components.filter(({ path }) => isInPipeline(path));
  const overlaps = ({ definition, settings: own }: ComponentConfig): boolean => definition.overlaps?.(own) ?? false;
  return (
    settings.pipeline.threads <= 0 &&
    fields.every(({ path, compiled }) => compiled.stateless || !isInPipeline(path)) &&
    parts.some(overlaps) &&
    parts.every((part) => part.definition.stateless || overlaps(part))
  );
}

export function batchesAtOnce(config: Config): Concurrency {
  const least = threadsOf(config);
  return { least, most: Math.max(least, overlapsLookUps(config) ? OVERLAPPING_BATCHES : 1) };
}
