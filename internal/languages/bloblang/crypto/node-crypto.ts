import { lazyPackage } from '../../../core/base/modules.ts';

/** Loading it takes several milliseconds, which most configs can do without. */
export const nodeCrypto = lazyPackage<typeof import('node:crypto')>('node:crypto');
