import type { Catalog } from '../../component/define.ts';

export const inputs: Catalog<'input'> = {
  // One line for each component, in alphabetical order.
  csv: () => import('./csv.ts'),
  file: () => import('./file.ts'),
  sql_raw: () => import('./sql-raw.ts'),
  sql_select: () => import('./sql-select.ts'),
  stdin: () => import('./stdin.ts'),
  batched: () => import('./batched.ts'),
  broker: () => import('./broker.ts'),
  generate: () => import('./generate.ts'),
  inproc: () => import('./inproc.ts'),
  read_until: () => import('./read_until.ts'),
  resource: () => import('./resource.ts'),
  sequence: () => import('./sequence.ts'),
};
