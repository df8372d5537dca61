import { after } from '../../core/base/awaitable.ts';
import { FatalError } from '../../core/base/errors.ts';
import type { Processor } from '../../core/component/contracts.ts';
import { withDefinitions, type Definition } from '../../core/component/define.ts';
import { isRecord } from '../../core/component/fields.ts';
import type { FunctionDefinition, MethodDefinition } from '../../languages/bloblang/table.ts';
import { identified } from '../flow/trace.ts';
import type { Vocabulary } from './load.ts';

/** What `define`, `defineFunction` and `defineMethod` return. */
export type Plugin = Definition | FunctionDefinition | MethodDefinition;

/** A plugin with the name of something built in replaces it. */
export function withPlugins(
  { catalogs, functions = [], methods = [], stateFile }: Vocabulary,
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
    stateFile,
    catalogs: withDefinitions(catalogs, plugins.filter((plugin) => 'kind' in plugin).map(withLineage)),
    functions: [
      ...functions,
      ...plugins.filter((plugin): plugin is FunctionDefinition => !('kind' in plugin || 'target' in plugin)),
    ],
    methods: [
      ...methods,
      ...plugins.filter((plugin): plugin is MethodDefinition => !('kind' in plugin) && 'target' in plugin),
    ],
  };
}

/** A plugin's processor need not say which messages it has split or merged, so that is worked out from its results. */
function withLineage(plugin: Definition): Definition {
  if (plugin.kind !== 'processor') return plugin;
  return {
    ...plugin,
    create(config, context): Processor {
      const processor = plugin.create(config, context) as Processor;
      if (processor.takesEachAlone) return processor;
      return {
        open: () => processor.open?.(),
        process: (batch, ...rest) => after(processor.process(batch, ...rest), (made) => identified(batch, made)),
        close: () => processor.close?.(),
      };
    },
  };
}
