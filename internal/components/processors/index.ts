import type { Catalog } from '../../component/define.ts';

export const processors: Catalog<'processor'> = {
  // One line for each component, in alphabetical order.
  split: () => import('./split.ts'),
};
