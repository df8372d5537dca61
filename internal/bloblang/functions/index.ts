import type { FunctionFamily } from '../table.ts';
import { cacheFunctions } from './caches.ts';
import { counterFunctions } from './counters.ts';
import { generalFunctions } from './general.ts';
import { hostFunctions } from './host.ts';
import { messageFunctions } from './message.ts';

export const functionFamilies: readonly FunctionFamily[] = [
  // One line for each family, in the order of the reference.
  generalFunctions,
  messageFunctions,
  counterFunctions,
  hostFunctions,
  cacheFunctions,
];
