import type { MethodFamily } from '../table.ts';
import { stringMethods } from './strings.ts';

export const methodFamilies: readonly MethodFamily[] = [
  // One line for each family, in the order of the reference.
  stringMethods,
];
