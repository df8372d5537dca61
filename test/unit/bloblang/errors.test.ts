import { describe, expect, test } from 'vitest';
import { CompileError } from '../../../internal/languages/bloblang/types.ts';
import { compile, outcome } from '../../support/bloblang.ts';
import { workspace } from '../../support/tiffin.ts';

function mistake(source: string, folder?: string) {
  try {
    compile(source, folder);
  } catch (error) {
    if (error instanceof CompileError) return error;
    throw error;
  }
  throw new Error('the mapping compiled');
}

describe('a mistake in the text', () => {
  test('has a line, a column and a caret', () => {
    expect(mistake('root.a = 1\r\n\troot."é" = this.b.upercase()')).toMatchObject({
      message: `unrecognised method 'upercase'; did you mean "uppercase"?`,
      line: 2,
      column: 20,
      excerpt: '\troot."é" = this.b.upercase()\n\t                  ^',
    });
  });

  test.each([
    ['', 'expected an assignment, got the end of the text'],
    ['root = ', 'expected a query, got the end of the text'],
    ['root.a = 1 root.b = 2', "expected a line break, got 'root'"],
    ['root = [1 2]', "expected a comma or ], got '2'"],
    ['root = "a', 'this string has no end quote'],
    ['root = "\\d"', 'this string has an unknown escape'],
    ['root = contnt()', 'did you mean "content"?'],
    ['root = this.geoip_city("db")', "Bento's method 'geoip_city' is not supported"],
    ['root = this.parse_parquet()', "Bento's method 'parse_parquet' is not supported"],
    ['root = tracing_id()', "Bento's function 'tracing_id' is not supported"],
    ['root = this.trim("a", "b")', 'wrong number of arguments, expected 1, got 2'],
    ['root = this.replace_all("a")', 'missing parameter: new'],
    ['root = this.replace_all(old: "a", neu: "b")', 'unknown parameter neu; did you mean "new"?'],
    ['root = this.replace_all(old: "a", "b")', 'cannot mix named and nameless arguments'],
    ['root = this.has_prefix(5)', 'field value: wrong argument type, expected string, got number'],
    ['root = this.re_match("(a")', 'missing closing )'],
    ['root = this.re_match("(?=a)")', 'unsupported Perl syntax'],
    ['root = "a" + 1', 'cannot add types string (from string literal) and number (from number literal)'],
    ['root = 9223372036854775808', 'does not fit a 64-bit integer'],
    ['root = this.map_each(a -> a.map_each(a -> a))', 'would shadow a parent context'],
    ['map a {\nmeta b = 1\n}', 'setting meta fields is not allowed within a map'],
    ['map a {}\nmap a {}', 'map name collision: a'],
    ['root = file("/no/such/file")', 'no such file'],
  ])('%j', (source, problem) => expect(mistake(source).message).toContain(problem));

  test('includes nesting without end', () => {
    for (const piece of ['(', '[', '-', 'this.a + ', 'a.trim().']) {
      expect(mistake(`root = ${piece.repeat(50_000)}`).message).toContain('nested more than 500 levels deep');
    }
  });
});

describe('imports', () => {
  const files = {
    'lib/all.blobl': '\ufeffimport "./units.blobl"\r\nroot = this.apply("grams")\r\n',
    'lib/units.blobl': 'map grams {\n  root = this.kg * file_rel_json("units.json").kg\n}',
    'lib/units.json': '{"kg":1000}',
    'loop.blobl': 'import "loop.blobl"',
    'bad.blobl': '\nroot = nope()',
  };

  test('start from the folder of the file that has them', () => {
    expect(outcome(`from "${workspace(files).path('lib/all.blobl')}"`, '{"kg":2}')).toBe('2000');
  });

  test.each([
    ['import "loop.blobl"', "'loop.blobl' imports itself"],
    ['import "none.blobl"', 'failed to read import: ENOENT'],
    ['from "bad.blobl"', "in 'bad.blobl', line 2 char 8: unrecognised function 'nope'"],
  ])('%s', (source, problem) => expect(mistake(source, workspace(files).folder).message).toContain(problem));
});

describe('bad input fails one message', () => {
  test.each([
    ['root = this.a', 'plain', "unable to reference message as structured (with 'this.a'): parse as json: invalid"],
    ['root = this', '', 'message is empty'],
    ['root = this', `${'['.repeat(100_000)}${']'.repeat(100_000)}`, 'nested more than 1000 levels deep'],
    ['root = content().parse_json()', '['.repeat(100_000), 'nested more than 1000 levels deep'],
    ['root = content().parse_json()', '{} {}', 'multiple valid documents'],
    ['map a {\nroot = this.apply("a") | this.apply("a")\n}\nroot = this.apply("a")', '{}', 'unbounded recursion'],
    ['map a {\nroot = [1].map_each(this.apply("a").catch(0))\n}\nroot = this.apply("a")', '{}', 'unbounded recursion'],
    ['root = this.bloblang(this.m)', '{"m":"root = this.bloblang(this.m)"}', 'unbounded recursion'],
    ['root = this.bloblang(this.m)', '{"m":"root = env(\\"HOME\\")"}', 'not available in a dynamic mapping'],
    ['root = this.bloblang(this.m)', '{"m":"from \\"a.blobl\\""}', 'imports are disabled'],
    ['root = range(0, this.n)', '{"n":9000000000000}', 'more than 10000000 items'],
    ['root = "ab".repeat(this.n)', '{"n":9000000000000}', 'longer than 256 MiB'],
    ['root = "a".repeat(99999).(s -> s.replace_all("a", s))', '{}', 'longer than 256 MiB'],
    ['root = this.n + 1', '{"n":9223372036854775807}', 'overflows a 64-bit integer'],
    ['root.a = [this.n.log()]', '{"n":0}', 'JSON cannot hold the number -Infinity'],
    ['root.a = this.n * this.n', '{"n":1e300}', 'JSON cannot hold the number Infinity'],
  ])('%j', (mapping, input, problem) => {
    expect(outcome(mapping, input)).toMatch(/^!/);
    expect(outcome(mapping, input)).toContain(problem);
  });
});

describe('where Bento mangles a value', () => {
  test.each([
    ['"%d %.1f %x".format(this.n, this.n, this.n)', '{"n":26}', '26 26.0 1a'],
    ['this.s[1]', '{"s":"né"}', 'é'],
    ['this.s.parse_json()', '{"s":"[9007199254740993]"}', '[9007199254740993]'],
    [
      '[this.max(), this.sum(), this.unique().length()]',
      '[9007199254740993,9007199254740992]',
      '[9007199254740993,18014398509481985,2]',
    ],
    ['this.a == this.b', '{"a":{"x":null},"b":{"y":1}}', 'false'],
    ['[this.set("a", 2), this]', '{"a":1}', '[{"a":2},{"a":1}]'],
    ['root.a = 1\nlet old = root\nroot.a = 2\nroot.old = $old', '{}', '{"a":2,"old":{"a":1}}'],
    ['[].format_json()', '{}', '[]'],
    ['this.n.int32() + 1', '{"n":5.0}', '6'],
  ])('%s', (mapping, input, expected) => expect(outcome(mapping, input)).toBe(expected));
});

test('no text in a mapping becomes code', () => {
  for (const text of ['"];throw 1;//', "'+x+'", '`${x}`', '\\', '*/', '\u2028', '__proto__', 'frame']) {
    const name = JSON.stringify(text);
    const mapping = [
      `map ${name} {\nroot = {${name}: this}\n}`,
      `let ${name} = this.${name}`,
      `meta ${name} = var(${name})`,
      `root.${name}.${name} = @${name}.apply(${name}).${name} + ${name}`,
    ].join('\n');
    const result = JSON.parse(outcome(mapping, `{${name}:"v"}`));
    expect(Object.entries(result)).toEqual([[text, { [text]: `v${text}` }]]);
  }
});
