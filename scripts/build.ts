/**
 * Builds dist/. Loading hundreds of small modules would take longer than many jobs do, so the program and each worker
 * become one script, which is stored with its bytecode. A module in it is still set up only when it is first imported.
 */
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { glob } from 'tinyglobby';
import manifest from '../package.json' with { type: 'json' };

/** The packages that every start needs. The others load from node_modules, on first use. */
const BUNDLED = new Set(['commander', 'yaml', 'zod']);

/** Zod's messages in other languages would be half of what every start has to read. */
const zodInEnglish: Plugin = {
  name: 'zod in English',
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

const COMMON = {
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  plugins: [zodInEnglish],
  external: Object.keys(manifest.dependencies).filter((name) => !BUNDLED.has(name)),
} satisfies BuildOptions;

async function write(path: string, contents: string | Uint8Array, mode?: number): Promise<void> {
  await mkdir(dirname(`dist/${path}`), { recursive: true });
  await writeFile(`dist/${path}`, contents, { mode });
}

/** `require('NAME.cjs')` then gives what `entry` exports. */
async function bundle(name: string, entry: string): Promise<void> {
  const { outputFiles } = await build({
    ...COMMON,
    stdin: { contents: entry, resolveDir: resolve() },
    write: false,
    // A script that was compiled from stored bytecode has no `import()`, so the loader lends it one.
    banner: { js: '(function (module, require, bundleUrl, importModule) {"use strict";' },
    footer: { js: '})' },
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'bundleUrl' },
  });
  const text = inAscii(outputFiles[0]!.text);
  await write(`${name}.bundle.js`, text);
  await write(`${name}.bundle.js.v8`, bytecodeOf(text, `${name}.bundle.js`));
  await build({ ...COMMON, entryPoints: ['cmd/loader.ts'], outfile: `dist/${name}.cjs` });
}

/** ASCII is read ten times as fast. esbuild escapes all but comments and regular expressions, which take escapes too. */
function inAscii(source: string): string {
  return source.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function bytecodeOf(source: string, filename: string): Buffer {
  // Otherwise a function is compiled when it is first called, and none has been.
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

await rm('dist', { recursive: true, force: true });

// The command and the package's exports share one bundle, so that a plugin gets the classes that are running.
await bundle(
  'program',
  `export const command = () => require('./cmd/tiffin.ts').runCommandLine();
  export const library = () => require('./internal/index.ts');`,
);
await write('cmd/tiffin.js', "#!/usr/bin/env node\nrequire('../program.cjs').command();\n", 0o755);
// Node starts a quarter sooner without its loader of ES modules.
await write('cmd/package.json', '{ "type": "commonjs" }\n');
const exported = Object.keys(await import('../internal/index.ts')).join(', ');
await write('index.js', `import program from './program.cjs';\nexport const { ${exported} } = program.library();\n`);

for (const file of await glob('internal/**/*.worker.ts'))
  await bundle(`workers/${basename(file, '.worker.ts')}`, `import './${file}';`);
await build({ ...COMMON, entryPoints: ['internal/cli/plugin-imports.ts'], outfile: 'dist/plugin-imports.cjs' });
