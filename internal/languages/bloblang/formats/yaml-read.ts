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

const jsYaml = lazyPackage<typeof JsYaml & { types: { merge: JsYaml.Type } }>('js-yaml');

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

/** Keeps the text of a scalar beside its meaning, since js-yaml makes a key of whatever `toString` gives. */
class Scalar {
  readonly [Symbol.toStringTag] = 'Scalar';

  constructor(
    private readonly text: string,
    readonly value: Value,
  ) {}

  toString(): string {
    return this.text;
  }
}

function makeSchema(): JsYaml.Schema {
  const { FAILSAFE_SCHEMA, Type, types } = jsYaml();
  const scalar = (tag: string, read: (text: string) => Value | undefined): JsYaml.Type =>
    new Type(`tag:yaml.org,2002:${tag}`, {
      kind: 'scalar',
      resolve: (text: string | null) => read(text ?? '~') !== undefined,
      construct: (text: string | null) => new Scalar(text ?? '', read(text ?? '~') as Value),
    });
  const only = (fits: (value: Value) => boolean) => (text: string) => {
    const value = plainMeaning(text);
    return value !== undefined && fits(value) ? value : undefined;
  };
  return FAILSAFE_SCHEMA.extend({
    implicit: [types.merge, scalar('plain', plainMeaning)],
    explicit: [
      scalar(
        'null',
        only((value) => value === null),
      ),
      scalar(
        'bool',
        only((value) => typeof value === 'boolean'),
      ),
      scalar(
        'int',
        only((value) => Number.isInteger(value) || typeof value === 'bigint'),
      ),
      scalar(
        'timestamp',
        only((value) => value instanceof Timestamp),
      ),
      scalar('float', (text) => {
        const value = plainMeaning(text);
        return isNumeric(value) ? float(floatOf(value)) : undefined;
      }),
      scalar('binary', (text) => {
        const bytes = SCHEMES.get('base64')!.decode(text);
        return isUtf8(bytes) ? bytes.toString() : bytes;
      }),
      // Any other tag is passed over.
      ...(['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
    ],
  });
}

/** Makes a reader of the first document of a text. It throws a `Refusal`. */
export function yamlReader(): (text: string) => Value {
  const { loadAll, YAMLException } = jsYaml();
  const options = { schema: makeSchema(), maxDepth: MAX_DEPTH, maxTotalMergeKeys: MAX_ALIASED_VALUES };
  return (text) => {
    try {
      const listener = !text.endsWith('\n') && /[|>]/.test(text) ? withoutAddedLineEnd(text) : undefined;
      return toValue(loadAll(text, null, { ...options, listener })[0] ?? null, text.length + MAX_ALIASED_VALUES);
    } catch (error) {
      // Its own message would quote the payload.
      throw error instanceof YAMLException ? new Refusal(`yaml: line ${error.mark.line + 1}: ${error.reason}`) : error;
    }
  };
}

/** js-yaml ends its input with a line end, which would become part of a `|` or `>` block that comes last. */
function withoutAddedLineEnd(text: string): JsYaml.LoadOptions['listener'] {
  let previous: unknown;
  return (event, state) => {
    if (event !== 'close') return;
    const { result, position } = state as { result: unknown; position: number };
    const endsBlock =
      position > text.length && result !== previous && typeof result === 'string' && lastLineIsIn(result);
    if (endsBlock) state.result = result.slice(0, -1);
    previous = state.result;
  };

  function lastLineIsIn(block: string): boolean {
    const line = text.slice(text.lastIndexOf('\n') + 1).trimStart();
    return line !== '' && block.endsWith(`${line}\n`);
  }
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
    for (const [key, item] of Object.entries(node)) setField(fields, key, convert(item, depth + 1));
    return fields;
  }
  return convert(document, 1);
}
