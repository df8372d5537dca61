import type { Catalog } from '../../component/define.ts';

export const caches: Catalog<'cache'> = {
  file: () => import('./file.ts'),
  lru: () => import('./lru.ts'),
  memory: () => import('./memory.ts'),
  multilevel: () => import('./multilevel.ts'),
  noop: () => import('./noop.ts'),
  redis: () => import('./redis.ts'),
  sql: () => import('./sql.ts'),
  ttlru: () => import('./ttlru.ts'),
};
