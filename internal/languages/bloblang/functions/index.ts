import type { FunctionFamily } from '../table.ts';
import { cacheFunctions } from './caches.ts';
import { clockFunctions } from './clock.ts';
import { counterFunctions } from './counters.ts';
import { fakeFunctions } from './fake.ts';
import { generalFunctions } from './general.ts';
import { hostFunctions } from './host.ts';
import { idFunctions } from './ids.ts';
import { messageFunctions } from './message.ts';

export const functionFamilies: readonly FunctionFamily[] = [
  // One line for each family, in the order of the reference.
  generalFunctions,
  messageFunctions,
  counterFunctions,
  clockFunctions,
  idFunctions,
  fakeFunctions,
  hostFunctions,
  cacheFunctions,
];
