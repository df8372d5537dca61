/**
 * The jq language, in the dialect of gojq that Bento has: object keys are always sorted, integers have any size, and
 * regular expressions are Go's. jq's own WebAssembly build compiles the query again at every call, which takes a
 * hundred times longer than a usual query does.
 */
import type { Value } from '../../core/message/value.ts';
import { compileQuery } from './compiler.ts';
import { collect } from './filter.ts';
import { parseQuery } from './parser.ts';
import { fromMessage, toMessage } from './values.ts';

/** All that a query gives for an input. It throws if the query fails. */
export type Jq = (input: Value, metadata: Value) => Value[];

/** Throws a `Refusal` for a mistake in the query. */
export function compileJq(source: string): Jq {
  const filter = compileQuery(parseQuery(source), ['$ENV', '$metadata']);
  const environment = { bound: {}, outer: undefined };
  return (input, metadata) =>
    collect(filter, fromMessage(input), { bound: fromMessage(metadata), outer: environment }).map(toMessage);
}
