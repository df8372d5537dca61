import type { FunctionFamily } from '../table.ts';
import { messageFunctions } from './message.ts';

export const functionFamilies: readonly FunctionFamily[] = [
  // One line for each family, in the order of the reference.
  messageFunctions,
];
