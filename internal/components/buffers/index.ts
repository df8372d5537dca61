import type { Catalog } from '../../component/define.ts';

export const buffers: Catalog<'buffer'> = {
  memory: () => import('./memory.ts'),
  none: () => import('./none.ts'),
  sqlite: () => import('./sqlite.ts'),
  system_window: () => import('./system-window.ts'),
};
