/** Names that come from data. They are always quoted, and none is left for the database to cut short. */
import { hash } from 'node:crypto';
import { Refusal } from '../../../core/base/errors.ts';
import type { SqlDialect } from '../driver.ts';
import type { TableName } from './syntax.ts';

const DIGEST_LENGTH = 8;

export function quotedName({ schema, name }: TableName, dialect: SqlDialect): string {
  return [schema ?? [], name]
    .flat()
    .map((part) => dialect.quoteName(part))
    .join('.');
}

/** One that is too long ends in a digest of all of it, so that two which start alike stay apart. Throws a `Refusal`. */
export function fittedName(name: string, dialect: SqlDialect): string {
  if (name === '' || name.includes('\0') || /\p{Surrogate}/u.test(name))
    throw new Refusal(`${shown(name)} cannot be a name in SQL`);
  const { longestName } = dialect.tables!;
  if (Buffer.byteLength(name) <= longestName) return name;
  // Only whole characters are written.
  const start = Buffer.alloc(longestName - DIGEST_LENGTH - 1);
  return `${start.toString('utf8', 0, start.write(name))}_${hash('sha256', name).slice(0, DIGEST_LENGTH)}`;
}

/** Fit for an error. */
export function shown(text: string): string {
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);
}
