import type { Catalog } from '../../component/define.ts';

export const rateLimits: Catalog<'rate_limit'> = {
  local: () => import('./local.ts'),
  redis: () => import('./redis.ts'),
};
