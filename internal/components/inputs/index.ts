import type { Catalog } from '../../component/define.ts';

export const inputs: Catalog<'input'> = {
  // One line for each component, in alphabetical order.
  csv: () => import('./csv.ts'),
  file: () => import('./file.ts'),
  stdin: () => import('./stdin.ts'),
};
