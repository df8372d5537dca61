import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { MAX_TEXT, tooLong, type Value } from '../../../core/message/value.ts';
import { Failure, orThrow } from '../failure.ts';
import { formatter, goText } from '../go-format.ts';
import { kind, readAll } from '../kinds.ts';
import { quote, unquote } from '../quoting.ts';
import { defineMethod, optional, param, type MethodFamily } from '../table.ts';
import { editText, lowerCase, replaceAll, titleCase, trim, upperCase, WHITE_SPACE } from '../text.ts';
import { isAscii } from '../values.ts';

const target = kind.stringOrBytes;

function withoutPrefix(text: string, prefix: string): string {
  return text.startsWith(prefix) ? text.slice(prefix.length) : text;
}

function withoutSuffix(text: string, suffix: string): string {
  return text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text;
}

function replacePairs(text: string, ...pairs: string[]): string {
  for (let index = 0; index < pairs.length; index += 2) text = replaceAll(text, pairs[index]!, pairs[index + 1]!);
  return text;
}

function joinPath(items: readonly Value[]): string {
  const parts = orThrow(readAll(kind.string, items, (index) => `path element ${index}`));
  return parts.every((part) => part === '') ? '' : posix.join(...parts).replace(/(?<=.)\/$/s, '');
}

export const stringMethods: MethodFamily = {
  title: 'Strings',
  entries: [
    defineMethod({
      name: 'uppercase',
      summary: 'A string in upper case.',
      target,
      examples: [['root = this.unit.uppercase()', '{"unit":"kwh"}', 'KWH']],
      run: (text) => editText(text, upperCase),
    }),
    defineMethod({
      name: 'lowercase',
      summary: 'A string in lower case.',
      target,
      examples: [['root = this.unit.lowercase()', '{"unit":"kWh"}', 'kwh']],
      run: (text) => editText(text, lowerCase),
    }),
    defineMethod({
      name: 'capitalize',
      summary: 'A string with the first letter of each word in upper case, and the others in lower case.',
      target,
      examples: [['root = this.site.capitalize()', '{"site":"north DOCK"}', 'North Dock']],
      run: (text) => editText(text, titleCase),
    }),
    defineMethod({
      name: 'has_prefix',
      summary: 'Whether a string starts with another.',
      target,
      params: [param.string('value', 'The start to look for.')],
      examples: [['root = this.sku.has_prefix("EU-")', '{"sku":"EU-204"}', 'true']],
      run: (text, prefix) => text.toString().startsWith(prefix),
    }),
    defineMethod({
      name: 'has_suffix',
      summary: 'Whether a string ends with another.',
      target,
      params: [param.string('value', 'The end to look for.')],
      examples: [['root = this.path.has_suffix(".csv")', '{"path":"in/a.txt"}', 'false']],
      run: (text, suffix) => text.toString().endsWith(suffix),
    }),
    defineMethod({
      name: 'index_of',
      summary: 'The position, in bytes, where a string first occurs in this one; or -1.',
      target,
      params: [param.string('value', 'The string to look for.')],
      examples: [['root = this.sku.index_of("-")', '{"sku":"EU-204"}', '2']],
      run: (text, sought) => (typeof text !== 'string' || isAscii(text) ? text : Buffer.from(text)).indexOf(sought),
    }),
    defineMethod({
      name: 'trim',
      summary: 'Removes white space, or other characters, from both ends of a string.',
      target,
      params: [optional(param.string('cutset', 'The characters to remove instead of white space.'))],
      examples: [['root = [this.a.trim(), this.b.trim("*")]', '{"a":" on ","b":"**off*"}', '["on","off"]']],
      run: (text, cutset) =>
        editText(text, trim, cutset ?? (typeof text === 'string' || isUtf8(text) ? WHITE_SPACE : ' \t\n\v\f\r')),
    }),
    defineMethod({
      name: 'trim_prefix',
      summary: 'Removes a string from the start, if it is there.',
      target,
      params: [param.string('prefix', 'The start to remove.')],
      examples: [['root = this.sku.trim_prefix("EU-")', '{"sku":"EU-204"}', '204']],
      run: (text, prefix) => editText(text, withoutPrefix, prefix),
    }),
    defineMethod({
      name: 'trim_suffix',
      summary: 'Removes a string from the end, if it is there.',
      target,
      params: [param.string('suffix', 'The end to remove.')],
      examples: [['root = this.path.trim_suffix(".csv")', '{"path":"may.csv"}', 'may']],
      run: (text, suffix) => editText(text, withoutSuffix, suffix),
    }),
    defineMethod({
      name: 'replace_all',
      deprecatedNames: ['replace'],
      summary: 'Replaces each occurrence of one string with another.',
      target,
      params: [param.string('old', 'The string to replace.'), param.string('new', 'What to put in its place.')],
      examples: [['root = this.price.replace_all(",", ".")', '{"price":"12,50"}', '12.50']],
      run: (text, old, replacement) => editText(text, replaceAll, old, replacement),
    }),
    defineMethod({
      name: 'replace_all_many',
      deprecatedNames: ['replace_many'],
      summary: 'Makes several replacements, one after another.',
      target,
      params: [param.array('values', 'Each string to replace, followed by its replacement.')],
      examples: [['root = this.price.replace_all_many([".", "", ",", "."])', '{"price":"1.200,50"}', '1200.50']],
      prepare(values) {
        if (values.length % 2 === 1) {
          throw new Failure(
            `invalid arg, replacements should be in pairs and must therefore be even: ${goText(values)}`,
          );
        }
        const pairs = orThrow(readAll(kind.string, values, (index) => `invalid replacement value at index ${index}`));
        return (text) => editText(text, replacePairs, ...pairs);
      },
    }),
    defineMethod({
      name: 'repeat',
      summary: 'A string several times over.',
      target,
      params: [param.integer('count', 'How many times.')],
      examples: [['root = "*".repeat(this.stars)', '{"stars":3}', '***']],
      run(text, count) {
        if (text.length * count > MAX_TEXT) throw tooLong();
        return editText(text, (piece) => piece && piece.repeat(Math.max(count, 0)));
      },
    }),
    defineMethod({
      name: 'reverse',
      summary: 'The characters of a string, or bytes, from last to first.',
      target,
      examples: [['root = this.code.reverse()', '{"code":"né1"}', '1én']],
      run: (text) => (typeof text === 'string' ? Array.from(text).reverse().join('') : Buffer.from(text).reverse()),
    }),
    defineMethod({
      name: 'format',
      summary: "Fills a template with its arguments, by the verbs of Go's `fmt` package.",
      target: kind.string,
      variadic: true,
      params: [param.array('values', 'One for each verb.')],
      examples: [
        ['root = "%s-%04d: %.1f".format(this.line, this.n, this.kg)', '{"line":"A","n":7,"kg":2.46}', 'A-0007: 2.5'],
      ],
      create: formatter,
    }),
    defineMethod({
      name: 'quote',
      summary: 'A string in double quotes, with escapes where they are needed.',
      target: kind.string,
      examples: [['root = this.size.quote()', '{"size":"3\\" pipe"}', '"3\\" pipe"']],
      run: quote,
    }),
    defineMethod({
      name: 'unquote',
      summary: 'The text of a quoted string.',
      target: kind.string,
      examples: [['root = content().unquote()', '"caf\\u00e9"', 'café']],
      run: (text) => unquote(text) ?? new Failure('invalid syntax'),
    }),
    defineMethod({
      name: 'join',
      summary: 'Joins an array of strings into one.',
      target: kind.array,
      params: [optional(param.string('delimiter', 'What to put between them.'))],
      examples: [['root = this.tags.join(", ")', '{"tags":["cold","dry"]}', 'cold, dry']],
      run(items, delimiter = '') {
        const parts = readAll(target, items, (index) => `failed to join element ${index}`);
        return parts instanceof Failure ? parts : parts.join(delimiter);
      },
    }),
    defineMethod({
      name: 'filepath_join',
      summary: 'Joins an array of strings into one tidy path.',
      target: kind.array,
      examples: [['root = ["out/", this.day, "rows.csv"].filepath_join()', '{"day":"05"}', 'out/05/rows.csv']],
      run: joinPath,
    }),
    defineMethod({
      name: 'filepath_split',
      summary: 'Cuts a path after its last slash, into a folder and a file name.',
      target: kind.string,
      examples: [['root = this.path.filepath_split()', '{"path":"in/may.csv"}', '["in/","may.csv"]']],
      run: (path) => [path.slice(0, path.lastIndexOf('/') + 1), path.slice(path.lastIndexOf('/') + 1)],
    }),
  ],
};
