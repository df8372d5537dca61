/** Loads `--plugin` modules through tsx. */
import { registerHooks, type ResolveHookSync } from 'node:module';
import { pathToFileURL } from 'node:url';
import { describeError, FatalError } from '../core/base/errors.ts';
import type { Vocabulary } from '../runtime/config/load.ts';
import { withPlugins, type Plugin } from '../runtime/config/plugins.ts';

/** `tiffin` must be the copy that is running, and TypeScript is an ES module even with no package.json beside it. */
const resolve: ResolveHookSync = (specifier, context, next) => {
  // `import.meta.url` is the bundle's.
  if (specifier === 'tiffin')
    return { url: new URL('index.js', import.meta.url).href, format: 'module', shortCircuit: true };
  const resolved = next(specifier, context);
  return new URL(resolved.url).pathname.endsWith('.ts') ? { ...resolved, format: 'module' } : resolved;
};

export async function withPluginFiles(vocabulary: Vocabulary, paths: readonly string[]): Promise<Vocabulary> {
  // Its CommonJS build cannot find its own hooks.
  (await import('tsx/esm/api')).register();
  registerHooks({ resolve });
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
