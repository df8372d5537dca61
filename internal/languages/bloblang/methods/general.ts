import { kind } from '../kinds.ts';
import { defineMethod, param, type MethodFamily } from '../table.ts';

const target = kind.result;

export const generalMethods: MethodFamily = {
  title: 'General',
  entries: [
    defineMethod({
      name: 'or',
      summary: 'The argument, if the target fails or is null. The same as `|`.',
      target,
      params: [param.query('fallback', 'What to give instead.')],
      examples: [['root = this.unit.or("kg")', '{}', 'kg']],
      builtIn: true,
    }),
    defineMethod({
      name: 'catch',
      summary: 'The argument, if the target fails.',
      target,
      params: [param.query('fallback', 'What to give instead. It is given the text of the error.')],
      examples: [
        ['root = this.count.number().catch(0)', '{"count":"n/a"}', '0'],
        [
          'root = this.id.not_null().catch(why -> {"skipped": why})',
          '{}',
          '{"skipped":"field `this.id`: value is null"}',
        ],
      ],
      builtIn: true,
    }),
    defineMethod({
      name: 'apply',
      summary: 'Runs a named map, with the target as `this`.',
      target,
      params: [param.string('mapping', 'The name of the map.')],
      examples: [
        [
          'map point {\n  root = [this.x, this.y]\n}\nroot = this.from.apply("point")',
          '{"from":{"x":1,"y":2}}',
          '[1,2]',
        ],
      ],
      builtIn: true,
    }),
    defineMethod({
      name: 'map',
      summary: 'Runs a query on the target. The same as `.(query)`.',
      target,
      params: [param.query('query', 'It is given the target.')],
      examples: [['root = this.box.map(box -> box.w * box.h)', '{"box":{"w":2,"h":3}}', '6']],
      builtIn: true,
    }),
    defineMethod({
      name: 'not',
      summary: 'The opposite of a boolean. The same as `!`.',
      target,
      examples: [['root = this.open.not()', '{"open":true}', 'false']],
      builtIn: true,
    }),
    defineMethod({
      name: 'from',
      summary:
        'Makes the functions in the target, such as `json`, `content` and `metadata`, read another message of the batch.',
      target,
      params: [param.integer('index', 'Its position. A negative one counts from the end.')],
      impure: 'shared',
      examples: [['root.first_id = json("id").from(0)', '{"id":7}', '{"first_id":7}']],
      builtIn: true,
    }),
    defineMethod({
      name: 'from_all',
      summary: 'As `from`, for each message of the batch in turn. Gives an array.',
      target,
      impure: 'shared',
      examples: [['root.total = json("kg").from_all().sum()', '{"kg":7}', '{"total":7}']],
      builtIn: true,
    }),
    defineMethod({
      name: 'bloblang',
      summary:
        'Runs a mapping that is given as text on the target. That mapping cannot import, nor read the message, files, caches or the environment.',
      target,
      params: [param.string('mapping', 'The text of the mapping.')],
      impure: 'shared',
      examples: [['root = this.row.bloblang(this.rule)', '{"row":{"n":2},"rule":"root = this.n * 10"}', '20']],
      builtIn: true,
    }),
  ],
};
