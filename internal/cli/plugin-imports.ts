/**
 * Module hooks for plugins, which Node runs on a thread of their own. `tiffin` must be the copy that is running, wherever
 * the plugin is, and TypeScript is an ES module even with no package.json beside it.
 */
import type { InitializeHook, ResolveHook } from 'node:module';

let runningCopy: string;

export const initialize: InitializeHook<string> = (url) => {
  runningCopy = url;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  if (specifier === 'tiffin') return { url: runningCopy, format: 'module', shortCircuit: true };
  const resolved = await next(specifier, context);
  return new URL(resolved.url).pathname.endsWith('.ts') ? { ...resolved, format: 'module' } : resolved;
};
