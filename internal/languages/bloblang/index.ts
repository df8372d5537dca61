export { compileInterpolation } from './interpolation.ts';
export { compileMapping } from './mapping.ts';
