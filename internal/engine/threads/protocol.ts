import type { Labels } from '../../component/context.ts';
import type { MetricChange } from '../../observe/metrics.ts';
import type { Parcel } from './parcel.ts';

/** All that a thread needs to build the pipeline for itself. */
export interface Blueprint {
  readonly configName: string;
  /** A config of the pipeline, the logger and the error handling alone. */
  readonly data: unknown;
  readonly secrets: ReadonlySet<string>;
  readonly stream: Labels['stream'];
  readonly logsToStderr: boolean;
  /** Whether results may come back as JSON, which sorts their keys. */
  readonly prefersJson: boolean;
}

export interface Answer {
  /** For each batch that was sent, what came of it. */
  readonly parcel: Parcel;
  readonly metrics: readonly MetricChange[];
}

export const READY = 'ready';
