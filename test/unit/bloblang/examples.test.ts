import { readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { Message } from '../../../internal/core/message/message.ts';
import { functionFamilies } from '../../../internal/languages/bloblang/functions/index.ts';
import { compileMapping } from '../../../internal/languages/bloblang/index.ts';
import { methodFamilies } from '../../../internal/languages/bloblang/methods/index.ts';
import { newEnvironment } from '../../../internal/languages/bloblang/types.ts';
import { mapCache, outcome } from '../../support/bloblang.ts';
import { workspace } from '../../support/tiffin.ts';

/** What the examples of `file` and the `cache_*` functions take for granted. */
function exampleEnvironment(mapping: string) {
  const environment = newEnvironment(
    mapping.includes('site.json') ? workspace({ 'site.json': '{"name":"north"}' }).folder : '.',
  );
  environment.caches.set('names', mapCache());
  return environment;
}

describe.each([
  ['functions', functionFamilies],
  ['methods', methodFamilies],
])('the reference of %s', (_, families) => {
  const definitions = families.flatMap(({ entries }) => entries);

  test('gives each name one definition', () => {
    const names = definitions.flatMap(({ name, deprecatedNames = [] }) => [name, ...deprecatedNames]);
    expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
  });

  test.each(definitions.map((definition) => [definition.name, definition]))('%s', (name, { examples, replacedBy }) => {
    if (replacedBy === undefined) expect(examples.some(([mapping]) => mapping.includes(`${name}(`))).toBe(true);
    for (const [mapping, input = '{}', output] of examples) {
      const environment = exampleEnvironment(mapping);
      const workingFolder = vi.spyOn(process, 'cwd').mockReturnValue(environment.folder);
      const compiled = compileMapping(mapping, environment);
      workingFolder.mockRestore();
      expect(compiled.map([Message.of(input)], 0)?.text).toEqual(output ?? expect.any(String));
    }
  });
});

test('the examples of the guide give what it says', () => {
  const guide = readFileSync(new URL('../../../docs/bloblang.md', import.meta.url), 'utf8');
  const examples = [...guide.matchAll(/```coffee\n([^]*?)# In: +(.*)\n# Out: (.*)\n```/g)];
  expect(examples).toHaveLength(guide.split('```coffee').length - 1);
  for (const [, mapping, input, output] of examples) expect(outcome(mapping, input)).toBe(output);
});
