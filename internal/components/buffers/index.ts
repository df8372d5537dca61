import type { Catalog } from '../../component/define.ts';

export const buffers: Catalog<'buffer'> = {
  // One line for each component, in alphabetical order.
  memory: () => import('./memory.ts'),
  none: () => import('./none.ts'),
  sqlite: () => import('./sqlite.ts'),
  system_window: () => import('./system-window.ts'),
};
