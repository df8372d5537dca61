import type { Catalog } from '../../component/define.ts';

export const buffers: Catalog<'buffer'> = {
  // One line for each component, in alphabetical order.
  sqlite: () => import('./sqlite.ts'),
  memory: () => import('./memory.ts'),
  none: () => import('./none.ts'),
};
