/** Loads `--plugin` modules through tsx. */
import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { register as registerTypeScript } from 'tsx/esm/api';
import { describeError, FatalError } from '../base/errors.ts';
import type { Vocabulary } from '../config/load.ts';
import { withPlugins, type Plugin } from '../config/plugins.ts';

export async function withPluginFiles(vocabulary: Vocabulary, paths: readonly string[]): Promise<Vocabulary> {
  registerTypeScript();
  register(import.meta.resolve('#workers/plugin-imports'), { data: import.meta.resolve('tiffin') });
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
