import type { Catalog } from '../../component/define.ts';

export const caches: Catalog<'cache'> = {
  // One line for each component, in alphabetical order.
};
