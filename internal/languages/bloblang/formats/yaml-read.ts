/** YAML as Go's yaml.v3 reads it: js-yaml parses, and what each scalar means is decided here. */
import { isUtf8 } from 'node:buffer';
import type * as JsYaml from 'js-yaml';
import { Refusal } from '../../../core/base/errors.ts';
import { lazyPackage } from '../../../core/base/modules.ts';
import { float, integer, MAX_DEPTH, NumberText, setField, tooDeep, type Value } from '../../../core/message/value.ts';
import { tryParseIso } from '../../../core/time/iso.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { parseIntegerText } from '../number-text.ts';
import { floatOf, isNumeric, MIN_INT64 } from '../values.ts';
import { SCHEMES } from './binary-text.ts';

const jsYaml = lazyPackage<typeof JsYaml>('js-yaml');

/** How many values aliases may add to a document, beyond one for each of its characters. */
export const MAX_ALIASED_VALUES = 1_000_000;

const WORDS: ReadonlyMap<string, Value> = new Map(
  (
    [
      ['~ null Null NULL', null],
      ['true True TRUE', true],
      ['false False FALSE', false],
      ['.inf .Inf .INF +.inf +.Inf +.INF', Infinity],
      ['-.inf -.Inf -.INF', -Infinity],
      ['.nan .NaN .NAN', NaN],
    ] as const
  ).flatMap(([words, value]) => words.split(' ').map((word) => [word, value] as const)),
);
const SMALL_INTEGER = /^(?:0|-?[1-9]\d{0,14})$/;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;
const TIMESTAMP = /^\d{4}-\d\d?-\d\d?(?: \d\d?:\d\d:\d\d(?:\.\d+)?|[Tt]\d\d?:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d))?$/;

/** What a scalar means when it has no quotes, or undefined if it is just a string. */
export function plainMeaning(text: string): Value | undefined {
  if (text.length <= 5 && WORDS.has(text)) return WORDS.get(text);
  if (!/^[-+.\d]/.test(text)) return undefined;
  if (SMALL_INTEGER.test(text)) return Number(text);
  if (TIMESTAMP.test(text)) return tryParseIso(text);
  const digits = text.replaceAll('_', '');
  const whole = parseIntegerText(digits);
  if (whole !== undefined)
    return whole >= MIN_INT64 && whole < 2n ** 64n ? integer(whole) : new NumberText(String(whole));
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? float(Number(digits)) : undefined;
}

/** Keeps the text of a scalar beside its meaning, since a key is its text. */
class Scalar {
  constructor(
    readonly text: string,
    readonly value: Value,
  ) {}
}

function makeSchema(): JsYaml.Schema {
  const { FAILSAFE_SCHEMA, NOT_RESOLVED, defineScalarTag, mergeTag, realMapTag, seqTag, strTag } = jsYaml();
  const scalar = (tag: string, read: (text: string) => Value | undefined): JsYaml.TagDefinition =>
    defineScalarTag(`tag:yaml.org,2002:${tag}`, {
      implicit: tag === 'plain',
      identify: () => false,
      resolve(text) {
        const value = read(text);
        return value === undefined ? NOT_RESOLVED : new Scalar(text, value);
      },
    });
  const meaning = (text: string): Value | undefined => (text === '' ? null : plainMeaning(text));
  const only = (tag: string, fits: (value: Value) => boolean): JsYaml.TagDefinition =>
    scalar(tag, (text) => {
      const value = meaning(text);
      return value !== undefined && fits(value) ? value : undefined;
    });
  const keyText = (key: unknown): unknown => (key instanceof Scalar ? key.text : key);
  const map: typeof realMapTag = {
    ...realMapTag,
    has: (fields, key) => fields.has(keyText(key)),
    addPair: (fields, key, value) =>
      typeof keyText(key) === 'string' ? realMapTag.addPair(fields, keyText(key), value) : 'invalid map key',
  };
  return FAILSAFE_SCHEMA.withTags(
    map,
    mergeTag,
    scalar('plain', meaning),
    only('null', (value) => value === null),
    only('bool', (value) => typeof value === 'boolean'),
    only('int', (value) => Number.isInteger(value) || typeof value === 'bigint'),
    only('timestamp', (value) => value instanceof Timestamp),
    scalar('float', (text) => {
      const value = plainMeaning(text);
      return isNumeric(value) ? float(floatOf(value)) : undefined;
    }),
    scalar('binary', (text) => {
      const bytes = SCHEMES.get('base64')!.decode(text);
      return isUtf8(bytes) ? bytes.toString() : bytes;
    }),
    // Any other tag is passed over.
    [strTag, seqTag, map].map((tag) => ({ ...tag, tagName: '', matchByTagPrefix: true })),
  );
}

/** Makes a reader of the first document of a text. It throws a `Refusal`. */
export function yamlReader(): (text: string) => Value {
  const { loadAll, YAMLException } = jsYaml();
  const options = { schema: makeSchema(), maxDepth: MAX_DEPTH, maxTotalMergeKeys: MAX_ALIASED_VALUES };
  return (text) => {
    try {
      return toValue(loadAll(text, options)[0] ?? null, text.length + MAX_ALIASED_VALUES);
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      // Its own message would quote the payload.
      throw new Refusal(`yaml: line ${(error.mark?.line ?? 0) + 1}: ${error.reason}`);
    }
  };
}

function toValue(document: unknown, mostValues: number): Value {
  let count = 0;
  function convert(node: unknown, depth: number): Value {
    if (++count > mostValues) throw new Refusal('yaml: document contains excessive aliasing');
    if (typeof node !== 'object' || node === null) return node as Value;
    if (node instanceof Scalar) return node.value;
    if (depth > MAX_DEPTH) throw tooDeep();
    if (Array.isArray(node)) return node.map((item) => convert(item, depth + 1));
    const fields: Record<string, Value> = {};
    for (const [key, item] of node as Map<string, unknown>) setField(fields, key, convert(item, depth + 1));
    return fields;
  }
  return convert(document, 1);
}
