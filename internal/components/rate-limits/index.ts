import type { Catalog } from '../../component/define.ts';

export const rateLimits: Catalog<'rate_limit'> = {
  // One line for each component, in alphabetical order.
  local: () => import('./local.ts'),
  redis: () => import('./redis.ts'),
};
