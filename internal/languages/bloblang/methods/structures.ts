import { parseJson } from '../../../core/message/json-read.ts';
import { isArray } from '../../../core/message/value.ts';
import { diff, patch } from '../changes.ts';
import { Failure, orThrow, prefixing, wrongType } from '../failure.ts';
import { compileJsonPath } from '../json-path/parser.ts';
import { compileSchema } from '../json-schema/validator.ts';
import { kind } from '../kinds.ts';
import { defineMethod, param, type MethodFamily } from '../table.ts';

const readSchema = prefixing('failed to parse json schema definition', (text: string) =>
  compileSchema(parseJson(text)),
);

export const structureMethods: MethodFamily = {
  title: 'Paths, schemas and changes',
  entries: [
    defineMethod({
      name: 'json_path',
      summary:
        'Evaluates a JSONPath. A path with `*`, `..`, a slice, a union or a filter gives an array; any other gives one value, or fails if there is none.',
      target: kind.any,
      bareErrors: true,
      params: [
        param.string('expression', 'The path. Filters have comparisons, `&&`, `||`, `!`, `in`, `=~` and arithmetic.'),
      ],
      examples: [
        [
          'root = this.json_path("$.pumps[?(@.bar > 3)].id")',
          '{"pumps":[{"id":"a","bar":2},{"id":"b","bar":4.5}]}',
          '["b"]',
        ],
      ],
      prepare: compileJsonPath,
    }),
    defineMethod({
      name: 'json_schema',
      summary:
        'Gives a value back if it fits a JSON Schema of draft 4, 6 or 7, and otherwise fails with a line for each fault.',
      target: kind.any,
      params: [param.string('schema', 'The schema, as JSON.')],
      examples: [
        [
          'root = this.json_schema("""{"required":["id"]}""").catch(problem -> problem)',
          '{}',
          'field `this`: (root) id is required',
        ],
      ],
      prepare(schema) {
        const validate = orThrow(readSchema(schema));
        return (value) => {
          const faults = validate(value);
          return faults === undefined ? value : new Failure(faults);
        };
      },
    }),
    defineMethod({
      name: 'diff',
      summary:
        'The changes that lead from a value to another, each a `create`, `update` or `delete`. The order of an array does not count.',
      target: kind.any,
      bareErrors: true,
      params: [param.any('other', 'The later value.')],
      examples: [
        [
          'root = this.old.diff(this.new)',
          '{"old":{"bar":2},"new":{"bar":3}}',
          '[{"From":2,"Path":["bar"],"To":3,"Type":"update"}]',
        ],
      ],
      run: (before, after) => (before === null ? null : diff(before, after)),
    }),
    defineMethod({
      name: 'patch',
      summary: 'A value with the changes of a `diff` applied.',
      target: kind.any,
      bareErrors: true,
      params: [param.any('changelog', 'What `diff` gave.')],
      examples: [
        ['root = this.patch([{"Type": "delete", "Path": ["tags", "0"]}])', '{"tags":["a","b"]}', '{"tags":["b"]}'],
      ],
      run(value, changelog) {
        if (value === null || changelog === null) return value;
        return isArray(changelog) ? patch(value, changelog) : wrongType(changelog, 'array');
      },
    }),
  ],
};
