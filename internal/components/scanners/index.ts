import type { Catalog } from '../../component/define.ts';

export const scanners: Catalog<'scanner'> = {
  // One line for each component, in alphabetical order.
};
