import { dirname, relative, resolve, sep } from 'node:path';
import { Refusal } from '../base/errors.ts';
import type { Batch } from '../message/message.ts';
import type { Interpolation } from './expressions.ts';

/** Linux's NAME_MAX and PATH_MAX. */
const LONGEST_NAME = 255;
const LONGEST_PATH = 4095;

/**
 * The file that a message belongs in. A value from a message may name folders below the one that the template starts
 * with, but never leave it. For a template that starts with a query, that is the working folder.
 */
export function pathFor(template: Interpolation, batch: Batch, index: number): string {
  if (template.fixed !== undefined) return template.fixed;
  return pathWithin(resolve(dirname(`${template.prefix}name`)), template.text(batch, index));
}

/** Returns `path`, or throws a `Refusal` if it cannot be that of a file somewhere below the absolute path `folder`. */
export function pathWithin(folder: string, path: string): string {
  const refuse = (why: string): Refusal => new Refusal(`the path ${JSON.stringify(path.slice(0, 200))} ${why}`);
  if (path === '' || path.endsWith(sep) || path.includes('\0')) throw refuse('is not the name of a file');
  if (
    Buffer.byteLength(path) > LONGEST_PATH ||
    path.split(sep).some((name) => Buffer.byteLength(name) > LONGEST_NAME)
  ) {
    throw refuse('is too long');
  }
  const below = relative(folder, resolve(path));
  if (below === '' || below.split(sep)[0] === '..') throw refuse(`would leave the folder ${folder}`);
  return path;
}
