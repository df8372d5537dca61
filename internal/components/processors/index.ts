import type { Catalog } from '../../component/define.ts';

export const processors: Catalog<'processor'> = {
  // One line for each component, in alphabetical order.
  archive: () => import('./archive.ts'),
  bounds_check: () => import('./bounds-check.ts'),
  catch: () => import('./catch.ts'),
  compress: () => import('./compress.ts'),
  decompress: () => import('./decompress.ts'),
  for_each: () => import('./for-each.ts'),
  group_by: () => import('./group-by.ts'),
  group_by_value: () => import('./group-by-value.ts'),
  insert_part: () => import('./insert-part.ts'),
  log: () => import('./log.ts'),
  metric: () => import('./metric.ts'),
  noop: () => import('./noop.ts'),
  parallel: () => import('./parallel.ts'),
  processors: () => import('./processors.ts'),
  rate_limit: () => import('./rate-limit.ts'),
  resource: () => import('./resource.ts'),
  retry: () => import('./retry.ts'),
  select_parts: () => import('./select-parts.ts'),
  sleep: () => import('./sleep.ts'),
  split: () => import('./split.ts'),
  switch: () => import('./switch.ts'),
  try: () => import('./try.ts'),
  unarchive: () => import('./unarchive.ts'),
  while: () => import('./while.ts'),
};
