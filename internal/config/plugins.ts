import { FatalError } from '../base/errors.ts';
import type { FunctionDefinition, MethodDefinition } from '../bloblang/table.ts';
import { withDefinitions, type Definition } from '../component/define.ts';
import { isRecord } from '../component/fields.ts';
import type { Vocabulary } from './load.ts';

/** What `define`, `defineFunction` and `defineMethod` return. */
export type Plugin = Definition | FunctionDefinition | MethodDefinition;

/** A plugin with the name of something built in replaces it. */
export function withPlugins(
  { catalogs, functions = [], methods = [] }: Vocabulary,
  plugins: readonly Plugin[],
): Vocabulary {
  for (const plugin of plugins as readonly unknown[]) {
    const isValid =
      isRecord(plugin) && typeof plugin.name === 'string' && (!('kind' in plugin) || String(plugin.kind) in catalogs);
    if (!isValid)
      throw new FatalError(
        'the default export must be made by define, defineFunction or defineMethod, or be a list of those',
      );
  }
  return {
    catalogs: withDefinitions(
      catalogs,
      plugins.filter((plugin) => 'kind' in plugin),
    ),
    functions: [
      ...functions,
      ...plugins.filter((plugin): plugin is FunctionDefinition => !('kind' in plugin || 'target' in plugin)),
    ],
    methods: [...methods, ...plugins.filter((plugin) => 'target' in plugin)],
  };
}
