/** The tree that the parser makes. Most of jq's operators are calls of built-in functions, named as they are spelled. */
import type { Value } from '../../core/message/value.ts';

export type Query =
  | { readonly type: 'identity' }
  | { readonly type: 'literal'; readonly value: Value }
  | { readonly type: 'variable'; readonly name: string }
  | { readonly type: 'call'; readonly name: string; readonly args: readonly Query[] }
  | { readonly type: 'pipe'; readonly left: Query; readonly right: Query }
  /** `key` sees the same input as `target`. */
  | { readonly type: 'index'; readonly target: Query; readonly key: Query; readonly optional: boolean }
  | { readonly type: 'object'; readonly entries: readonly (readonly [key: Query, value: Query])[] }
  | { readonly type: 'define'; readonly definition: Definition; readonly rest: Query }
  /** With several patterns, the next is tried when one, or the body, fails. */
  | { readonly type: 'bind'; readonly source: Query; readonly patterns: readonly Pattern[]; readonly body: Query }
  /** `foreach` has an `extract`, and `reduce` has none. */
  | {
      readonly type: 'fold';
      readonly source: Query;
      readonly pattern: Pattern;
      readonly start: Query;
      readonly update: Query;
      readonly extract: Query | undefined;
    }
  | { readonly type: 'label'; readonly name: string; readonly body: Query }
  | { readonly type: 'break'; readonly name: string };

export interface Definition {
  readonly name: string;
  readonly parameters: readonly string[];
  readonly body: Query;
}

/** Names a value, the parts of it at these keys, or both. */
export interface Pattern {
  readonly name?: string;
  readonly parts: readonly (readonly [key: Query, pattern: Pattern])[];
}

export const IDENTITY: Query = { type: 'identity' };

export function literal(value: Value): Query {
  return { type: 'literal', value };
}

export function call(name: string, ...args: Query[]): Query {
  return { type: 'call', name, args };
}

export function pipe(left: Query, right: Query): Query {
  return left === IDENTITY ? right : { type: 'pipe', left, right };
}
