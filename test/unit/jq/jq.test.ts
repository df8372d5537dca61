import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { jsonText } from '../../../internal/core/message/json-write.ts';
import { compileJq } from '../../../internal/languages/jq/index.ts';
import { parseDefinition } from '../../../internal/languages/jq/parser.ts';
import { PRELUDE } from '../../../internal/languages/jq/prelude.ts';

const INPUT =
  '{"a":1,"b":{"c":2},"list":[3,1,2],"text":"hé😀Z","rows":[{"k":"y","n":1},{"k":"x","n":3},{"k":"y","n":2}]}';

function run(query, input = JSON.parse(INPUT)) {
  const compiled = compileJq(query);
  try {
    return jsonText(compiled(input, {}));
  } catch (error) {
    return `! ${error.message}`;
  }
}

test.each(parse(readFileSync(new URL('queries.yaml', import.meta.url), 'utf8')))('$query', ({ query, gives }) => {
  const input = JSON.parse(INPUT);
  expect(run(query, input)).toBe(gives);
  expect(JSON.stringify(input)).toBe(INPUT);
});

test('every function of the prelude compiles', () => {
  for (const source of PRELUDE.values()) {
    const { name, parameters } = parseDefinition(source);
    const args = parameters.length === 0 ? '' : `(${parameters.map(() => '.').join('; ')})`;
    expect(() => compileJq(name + args)).not.toThrow();
  }
});

test('a value that an update copies is not changed by a later one', () => {
  const query = '{a: {b: 1}} | (.a.b, .a, .a.x.b) |= if type == "object" then {x: ., y: .} else . + 1 end';
  expect(run(query)).toBe('[{"a":{"x":{"b":3},"y":{"b":2}}}]');
});

test('keys that JavaScript objects inherit are ordinary', () => {
  expect(run('.constructor, (.__proto__.x = 1 | .__proto__), {__proto__: 1}, has("toString")')).toBe(
    '[null,{"x":1},{"__proto__":1},false]',
  );
});

test('updating and deleting many items copies the array once', () => {
  expect(run('[range(300000)] | .[] += 1 | del(.[] | select(. % 2 == 0)) | length')).toBe('[150000]');
});

test('an index from a message cannot ask for all memory', () => {
  expect(run('.list[1e10] = 1')).toMatch('more than 33554432 items');
});

test.each([
  ['.a |', 'expected a value at line 1, column 5 of the query, not its end'],
  ['{a: 1\n b: 2}', 'expected "," or "}" at line 2, column 2 of the query, not "b"'],
  ['"open', 'expected the end of the string'],
  ['lenght', 'function not defined: lenght/0; did you mean "length/0"?'],
  ['$meta_data', '$meta_data is not defined; did you mean "$metadata"?'],
])('the mistake in %j is named', (query, message) => {
  expect(() => compileJq(query)).toThrow(message);
});
