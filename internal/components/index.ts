import type { Catalogs } from '../component/define.ts';
import { buffers } from './buffers/index.ts';
import { caches } from './caches/index.ts';
import { inputs } from './inputs/index.ts';
import { outputs } from './outputs/index.ts';
import { processors } from './processors/index.ts';
import { rateLimits } from './rate-limits/index.ts';
import { scanners } from './scanners/index.ts';

export const BUILT_IN: Catalogs = {
  input: inputs,
  buffer: buffers,
  processor: processors,
  output: outputs,
  scanner: scanners,
  cache: caches,
  rate_limit: rateLimits,
};
