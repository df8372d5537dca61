/** Loads `--plugin` modules through tsx. */
import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import type * as Tsx from 'tsx/esm/api';
import { describeError, FatalError } from '../core/base/errors.ts';
import type { Vocabulary } from '../runtime/config/load.ts';
import { withPlugins, type Plugin } from '../runtime/config/plugins.ts';

/** `import()`, from the loader of the bundle. `import.meta.url` is the bundle's too. */
declare function importModule(url: string): Promise<unknown>;

export async function withPluginFiles(vocabulary: Vocabulary, paths: readonly string[]): Promise<Vocabulary> {
  // Its CommonJS build cannot find its own hooks.
  ((await importModule('tsx/esm/api')) as typeof Tsx).register();
  register('./plugin-imports.cjs', import.meta.url, { data: new URL('index.js', import.meta.url).href });
  let extended = vocabulary;
  for (const path of paths) {
    try {
      const module = (await importModule(pathToFileURL(path).href)) as { default: Plugin | Plugin[] };
      extended = withPlugins(extended, [module.default].flat());
    } catch (error) {
      throw new FatalError(`cannot load the plugin ${path}: ${describeError(error)}`);
    }
  }
  return extended;
}
