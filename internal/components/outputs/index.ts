import type { Catalog } from '../../component/define.ts';

export const outputs: Catalog<'output'> = {
  // One line for each component, in alphabetical order.
  cache: () => import('./cache.ts'),
  broker: () => import('./broker.ts'),
  drop: () => import('./drop.ts'),
  drop_on: () => import('./drop_on.ts'),
  fallback: () => import('./fallback.ts'),
  file: () => import('./file.ts'),
  inproc: () => import('./inproc.ts'),
  reject: () => import('./reject.ts'),
  reject_errored: () => import('./reject_errored.ts'),
  resource: () => import('./resource.ts'),
  retry: () => import('./retry.ts'),
  stdout: () => import('./stdout.ts'),
  switch: () => import('./switch.ts'),
  sql: () => import('./sql.ts'),
  sql_insert: () => import('./sql-insert.ts'),
  sql_raw: () => import('./sql-raw.ts'),
};
