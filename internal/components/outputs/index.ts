import type { Catalog } from '../../component/define.ts';

export const outputs: Catalog<'output'> = {
  // One line for each component, in alphabetical order.
  cache: () => import('./cache.ts'),
};
