import { describeError, Refusal } from '../../../core/base/errors.ts';
import { parseJson } from '../../../core/message/json-read.ts';
import { jsonText } from '../../../core/message/json-write.ts';
import {
  MAX_TEXT,
  tooLong,
  float,
  isArray,
  isObject,
  NumberText,
  setField,
  type Value,
} from '../../../core/message/value.ts';
import { Failure } from '../failure.ts';
import { kind } from '../kinds.ts';
import { defineMethod, param, type MethodFamily } from '../table.ts';
import { escapedJson, floatOf, integerOf } from '../values.ts';

/** Makes a float of each number that one can hold. It changes `value`, which nothing else has seen yet. */
function withFloats(value: Value): Value {
  if (typeof value === 'number') return float(value);
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof NumberText) {
    const exact = integerOf(value);
    if (!Number.isFinite(floatOf(value)))
      throw new Refusal(`json: cannot unmarshal number ${value.text} into Go value of type float64`);
    return typeof exact === 'bigint' ? exact : float(floatOf(value));
  }
  if (isArray(value)) return value.map(withFloats);
  if (isObject(value)) for (const key in value) setField(value, key, withFloats(value[key]!));
  return value;
}

/** Lays out compact JSON with an item on each line. */
function indented(json: string, indent: string): string {
  const breaks = ['\n'];
  let result = '';
  let copied = 0;
  let depth = 0;
  const insert = (at: number, text: string): void => {
    result += json.slice(copied, at) + text;
    if (result.length > MAX_TEXT) throw tooLong();
    copied = at;
  };
  for (let at = 0; at < json.length; at++) {
    const mark = json[at];
    if (mark === '"') for (at++; json[at] !== '"';) at += json[at] === '\\' ? 2 : 1;
    else if (mark === ':') insert(at + 1, ' ');
    else if (mark === ',') insert(at + 1, breaks[depth]!);
    else if (mark === '}' || mark === ']') insert(at, breaks[--depth]!);
    else if (mark !== '{' && mark !== '[') continue;
    else if (json[at + 1] === '}' || json[at + 1] === ']') at++;
    else insert(at + 1, (breaks[++depth] ??= breaks[depth - 1] + indent));
  }
  return result + json.slice(copied);
}

export function formatJson(value: Value, indent: string, escapeHtml: boolean): string {
  const json = escapeHtml ? escapedJson(value) : jsonText(value);
  return indent === '' ? json : indented(json, indent);
}

export function parseJsonWithFloats(text: string): Value {
  return withFloats(parseJson(text));
}

export const jsonMethods: MethodFamily = {
  title: 'JSON',
  entries: [
    defineMethod({
      name: 'parse_json',
      summary: 'Reads a string as one JSON document.',
      target: kind.stringOrBytes,
      params: [
        param.bool(
          'use_number',
          'Keep each number as it is written. Otherwise it becomes a float, unless it is an integer that a float would round.',
          false,
        ),
      ],
      examples: [['root = this.body.parse_json().ids', '{"body":"{\\"ids\\":[1,2]}"}', '[1,2]']],
      run(text, useNumber) {
        try {
          return (useNumber ? parseJson : parseJsonWithFloats)(text.toString());
        } catch (error) {
          return new Failure(`failed to parse value as JSON: ${describeError(error)}`);
        }
      },
    }),
    defineMethod({
      name: 'format_json',
      summary: 'A value as JSON, in bytes.',
      target: kind.any,
      params: [
        param.string('indent', 'What to indent each level by.', '    '),
        param.bool('no_indent', 'Write it all on one line.', false),
        param.bool('escape_html', 'Escape `<`, `>` and `&`.', true),
      ],
      examples: [
        ['root.body = this.format_json(no_indent: true).string()', '{"b":1,"a":2}', '{"body":"{\\"a\\":2,\\"b\\":1}"}'],
      ],
      run: (value, indent, flat, escapeHtml) => Buffer.from(formatJson(value, flat ? '' : indent, escapeHtml)),
    }),
  ],
};
