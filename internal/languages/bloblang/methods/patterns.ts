import { setField, type Value } from '../../../core/message/value.ts';
import { Pattern, type Match } from '../../../core/regex/pattern.ts';
import { kind } from '../kinds.ts';
import { defineMethod, param, type MethodFamily } from '../table.ts';

const patternParam = param.string('pattern', "A regular expression in Go's syntax.");

type Reader = (match: Match) => Value;

function findingAll(source: string, reader: (pattern: Pattern) => Reader): (text: string | Buffer) => Value {
  const pattern = new Pattern(source);
  const read = reader(pattern);
  return (text) => {
    const found: Value[] = [];
    pattern.each(text.toString(), (match) => found.push(read(match)));
    return found;
  };
}

function groupsByName({ names }: Pattern): Reader {
  const keys = names.map((name, group) => name || String(group));
  return (match) => {
    const groups: Record<string, Value> = {};
    keys.forEach((key, group) => setField(groups, key, match[group] ?? ''));
    return groups;
  };
}

export const patternMethods: MethodFamily = {
  title: 'Regular expressions',
  entries: [
    defineMethod({
      name: 're_match',
      summary: 'Whether a pattern matches anywhere in a string.',
      target: kind.stringOrBytes,
      params: [patternParam],
      examples: [['root = this.sku.re_match("^[A-Z]{2}-[0-9]+$")', '{"sku":"EU-204"}', 'true']],
      prepare(source) {
        const pattern = new Pattern(source);
        return (text) => pattern.test(text.toString());
      },
    }),
    defineMethod({
      name: 're_find_all',
      summary: 'The text of every match.',
      target: kind.stringOrBytes,
      params: [patternParam],
      examples: [['root = this.note.re_find_all("[0-9]+")', '{"note":"bays 4 and 17"}', '["4","17"]']],
      prepare: (source) => findingAll(source, () => (match) => match[0]!),
    }),
    defineMethod({
      name: 're_find_all_submatch',
      summary: 'For every match, an array of its text and that of each group.',
      target: kind.stringOrBytes,
      params: [patternParam],
      examples: [
        ['root = this.tags.re_find_all_submatch("(.)=(.)")', '{"tags":"a=1 b=2"}', '[["a=1","a","1"],["b=2","b","2"]]'],
      ],
      prepare: (source) => findingAll(source, () => (match) => match.map((group) => group ?? '')),
    }),
    defineMethod({
      name: 're_find_object',
      summary: 'The groups of the first match, each under its name or else its number. Empty if there is no match.',
      target: kind.stringOrBytes,
      params: [patternParam],
      examples: [
        ['root = this.size.re_find_object("(?P<amount>[0-9]+)kg")', '{"size":"25kg"}', '{"0":"25kg","amount":"25"}'],
      ],
      prepare(source) {
        const pattern = new Pattern(source);
        const read = groupsByName(pattern);
        return (text) => {
          const match = pattern.first(text.toString());
          return match === null ? {} : read(match);
        };
      },
    }),
    defineMethod({
      name: 're_find_all_object',
      summary: 'As `re_find_object`, for every match.',
      target: kind.stringOrBytes,
      params: [patternParam],
      examples: [
        [
          'root = this.note.re_find_all_object("#(?P<id>.)")',
          '{"note":"#1 #2"}',
          '[{"0":"#1","id":"1"},{"0":"#2","id":"2"}]',
        ],
      ],
      prepare: (source) => findingAll(source, groupsByName),
    }),
    defineMethod({
      name: 're_replace_all',
      deprecatedNames: ['re_replace'],
      summary: 'Replaces every match.',
      target: kind.stringOrBytes,
      params: [
        patternParam,
        param.string('value', 'The replacement. `$1` and `${name}` stand for groups, and `$$` for `$`.'),
      ],
      examples: [['root = this.day.re_replace_all("([0-9]+)/([0-9]+)", "$2-$1")', '{"day":"31/12"}', '12-31']],
      prepare(source, template) {
        const replace = new Pattern(source).replacer(template);
        return (text) => replace(text.toString());
      },
    }),
  ],
};
