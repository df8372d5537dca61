import { setFlagsFromString } from 'node:v8';

/**
 * Turns off V8's middle tier for good. It speeds most code up by a tenth or more, but needs hundreds of megabytes for
 * long generated functions, and over a gigabyte for a mapping of 1,000 lines.
 */
export function turnOffMaglev(): void {
  setFlagsFromString('--no-maglev');
}
