/** Loads `--plugin` modules through tsx. */
import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { describeError, FatalError } from '../core/base/errors.ts';
import type { Vocabulary } from '../runtime/config/load.ts';
import { withPlugins, type Plugin } from '../runtime/config/plugins.ts';

export async function withPluginFiles(vocabulary: Vocabulary, paths: readonly string[]): Promise<Vocabulary> {
  // Its CommonJS build cannot find its own hooks.
  (await import('tsx/esm/api')).register();
  // `import.meta.url` is the bundle's.
  register('./plugin-imports.cjs', import.meta.url, { data: new URL('index.js', import.meta.url).href });
  let extended = vocabulary;
  for (const path of paths) {
    try {
      const module = (await import(pathToFileURL(path).href)) as { default: Plugin | Plugin[] };
      extended = withPlugins(extended, [module.default].flat());
    } catch (error) {
      throw new FatalError(`cannot load the plugin ${path}: ${describeError(error)}`);
    }
  }
  return extended;
}
