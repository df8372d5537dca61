import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describeError } from '../../core/base/errors.ts';
import { parseJson } from '../../core/message/json-read.ts';
import { jsonText } from '../../core/message/json-write.ts';
import type { Batch } from '../../core/message/message.ts';
import { getField, isArray, isObject, type Value } from '../../core/message/value.ts';
import { Pattern } from '../../core/regex/pattern.ts';
import { equals } from '../../languages/bloblang/operators.ts';
import { toText } from '../../languages/bloblang/values.ts';
import type { Conditions } from './format.ts';

/** What is wrong with a message. Files are named relative to `folder`. */
export function unmetConditions(batch: Batch, index: number, conditions: Conditions, folder: string): string[] {
  const message = batch[index]!;
  const unmet: string[] = [];
  const read = (path: string): Buffer => readFileSync(resolve(folder, path));
  const readJson = (path: string): Value => parseJson(read(path).toString());
  // As it would be delivered: a timestamp or bytes inside it is text by then.
  const document = (): Value => parseJson(message.text);

  /** `test` returns true, or else what was expected. */
  function check<K extends keyof Conditions>(
    name: K,
    test: (given: NonNullable<Conditions[K]>) => true | string,
  ): void {
    if (conditions[name] === undefined) return;
    try {
      const outcome = test(conditions[name]!);
      if (outcome !== true) unmet.push(`${name}:\n  expected: ${outcome}\n  received: ${message.text}`);
    } catch (error) {
      unmet.push(`${name}: ${describeError(error)}`);
    }
  }

  const matchesJson = (compare: (actual: Value, wanted: Value) => boolean, wanted: Value): true | string =>
    compare(document(), wanted) || jsonText(wanted);
  check('bloblang', (mapping) => mapping.check(batch, index) || mapping.source);
  check('content_equals', (text) => message.text === text || text);
  check('content_matches', (pattern) => new Pattern(pattern).test(message.text) || pattern);
  check('file_equals', (path) => message.bytes.equals(read(path)) || read(path).toString());
  check('json_equals', (json) => matchesJson(equals, asDocument(json)));
  check('json_contains', (json) => matchesJson(contains, asDocument(json)));
  check('file_json_equals', (path) => matchesJson(equals, readJson(path)));
  check('file_json_contains', (path) => matchesJson(contains, readJson(path)));
  for (const [key, wanted] of Object.entries(conditions.metadata_equals) as [string, Value][]) {
    const actual = getField(message.metadata, key);
    if (actual !== undefined && (equals(actual, wanted) || toText(actual) === toText(wanted))) continue;
    unmet.push(
      `metadata_equals ${key}:\n  expected: ${jsonText(wanted)}\n  received: ${actual === undefined ? 'nothing' : jsonText(actual)}`,
    );
  }
  return unmet;
}

/** A document may be written as YAML, or as JSON inside a string. */
function asDocument(written: unknown): Value {
  try {
    return typeof written === 'string' ? parseJson(written) : (written as Value);
  } catch {
    return written as Value;
  }
}

function contains(whole: Value | undefined, part: Value): boolean {
  if (whole === undefined) return false;
  if (isArray(part)) return isArray(whole) && part.every((item, index) => contains(whole[index], item));
  if (!isObject(part)) return equals(whole, part);
  return isObject(whole) && Object.entries(part).every(([key, item]) => contains(getField(whole, key), item));
}
