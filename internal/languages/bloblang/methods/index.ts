import type { MethodFamily } from '../table.ts';
import { arrayMethods } from './arrays.ts';
import { coercionMethods } from './coercion.ts';
import { cryptographyMethods, jwtMethods } from './cryptography.ts';
import { documentMethods } from './documents.ts';
import { encodingMethods } from './encodings.ts';
import { generalMethods } from './general.ts';
import { iterationMethods } from './iteration.ts';
import { jsonMethods } from './json.ts';
import { numberMethods } from './numbers.ts';
import { objectMethods } from './objects.ts';
import { patternMethods } from './patterns.ts';
import { stringMethods } from './strings.ts';
import { structureMethods } from './structures.ts';
import { timeMethods } from './times.ts';
import { webMethods } from './web.ts';

export const methodFamilies: readonly MethodFamily[] = [
  // One line for each family, in the order of the reference.
  generalMethods,
  coercionMethods,
  stringMethods,
  patternMethods,
  numberMethods,
  arrayMethods,
  objectMethods,
  iterationMethods,
  timeMethods,
  jsonMethods,
  structureMethods,
  documentMethods,
  webMethods,
  encodingMethods,
  cryptographyMethods,
  jwtMethods,
];
