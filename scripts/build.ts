/**
 * Bundles the program into dist/. Loading a few hundred small modules would take longer than many jobs do, so our own
 * code and the packages that every start needs are joined into chunks. Components and drivers still load on first use.
 */
import { chmod, rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { glob } from 'tinyglobby';
import manifest from '../package.json' with { type: 'json' };

const BUNDLED = new Set(['commander', 'yaml', 'zod']);

/** Zod's messages in other languages would be half of what every start has to parse. */
const zodInEnglish: Plugin = {
  name: 'zod in English',
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

const workers = await glob('internal/**/*.worker.ts');

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: [
    { in: 'cmd/tiffin.ts', out: 'cmd/tiffin' },
    { in: 'internal/index.ts', out: 'index' },
    ...workers.map((file) => ({ in: file, out: `workers/${basename(file, '.worker.ts')}` })),
  ],
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  sourcemap: true,
  plugins: [zodInEnglish],
  external: Object.keys(manifest.dependencies).filter((name) => !BUNDLED.has(name)),
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
});
await chmod('dist/cmd/tiffin.js', 0o755);
