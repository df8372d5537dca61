/** Bento's two ways of choosing which metadata travels with a message. Each field parses to a `KeyFilter`. */
import type * as Re2 from 're2js';
import { z } from 'zod';
import { describeError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import type { Message } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';

const re2 = lazyPackage<typeof Re2>('re2js');

export interface KeyFilter {
  /** True if no key can match. */
  readonly isEmpty: boolean;
  /** Whether it lists what it takes, and so may ask for a credential. One that takes any key asks for none. */
  readonly isSelective: boolean;
  matches(key: string): boolean;
}

export const pattern = z.string().transform((source, context) => {
  try {
    return re2().RE2JS.compile(source);
  } catch (error) {
    context.addIssue(describeError(error));
    return z.NEVER;
  }
});

/** Matches nothing by default. Add a `.describe()` that says where the keys go. */
export const includeFilter = z
  .strictObject({
    include_prefixes: z.array(z.string()).default([]).describe('Keys that start with one of these.'),
    include_patterns: z.array(pattern).prefault([]).describe('Keys that match one of these regular expressions.'),
  })
  .transform(({ include_prefixes: prefixes, include_patterns: patterns }): KeyFilter => ({
    isEmpty: prefixes.length + patterns.length === 0,
    isSelective: !prefixes.includes('') && !patterns.some((each) => each.matcher('?').find()),
    matches: (key) =>
      prefixes.some((prefix) => key.startsWith(prefix)) || patterns.some((each) => each.matcher(key).find()),
  }))
  .prefault({});

/** Matches everything by default. Add a `.describe()` that says where the keys go. */
export const excludeFilter = z
  .strictObject({
    exclude_prefixes: z.array(z.string()).default([]).describe('Leave out keys that start with one of these.'),
  })
  .transform(({ exclude_prefixes: prefixes }): KeyFilter => ({
    isEmpty: prefixes.includes(''),
    isSelective: false,
    matches: (key) => !prefixes.some((prefix) => key.startsWith(prefix)),
  }))
  .prefault({});

export function selectMetadata({ metadata, identity }: Message, filter: KeyFilter): [key: string, value: Value][] {
  if (filter.isEmpty) return [];
  const { credentials } = identity.origin;
  const offered = credentials && filter.isSelective ? { ...credentials.all, ...metadata } : metadata;
  return Object.entries(offered).filter(([key]) => filter.matches(key));
}
