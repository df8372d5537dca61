/**
 * Builds dist/. Loading hundreds of small modules would take longer than many jobs do, so the program and each worker
 * become one script. A module in it is still set up only when it is first imported.
 */
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { build, type Plugin } from 'esbuild';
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

/** `require('NAME.cjs')` then gives what `entry` exports. Node starts a quarter sooner without its loader of ES modules. */
async function bundle(name: string, entry: string): Promise<void> {
  await build({
    stdin: { contents: entry, resolveDir: resolve() },
    outfile: `dist/${name}.cjs`,
    bundle: true,
    format: 'cjs',
    platform: 'node',
    target: 'node26',
    // Less to read and to keep at each start. Names stay, so a stack trace still makes sense.
    minifyWhitespace: true,
    lineLimit: 200,
    sourcemap: true,
    sourcesContent: false,
    plugins: [zodInEnglish],
    external: Object.keys(manifest.dependencies).filter((dependency) => !BUNDLED.has(dependency)),
    banner: { js: `'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename).href;` },
    define: { 'import.meta.url': 'bundleUrl' },
  });
  await writeFile(`dist/${name}.cjs`, inAscii(await readFile(`dist/${name}.cjs`, 'utf8')));
}

/** V8 keeps the source, and ASCII takes half the memory. esbuild escapes all but comments and regular expressions. */
function inAscii(source: string): string {
  return source.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/**
 * Left alone, the young generation takes 20 to 70 MB more, and its size can be set only at the start. Where the compile
 * cache cannot be written, Node goes on without it.
 */
const LAUNCHER = `#!/usr/bin/env -S node --max-semi-space-size=16
require('node:module').enableCompileCache();
require('../program.cjs').command();
`;

await rm('dist', { recursive: true, force: true });
await mkdir('dist/cmd', { recursive: true });

// The command and the package's exports share one bundle, so that a plugin gets the classes that are running.
await bundle(
  'program',
  `export const command = () => require('./cmd/tiffin.ts').runCommandLine();
  export const library = () => require('./internal/index.ts');`,
);
await writeFile('dist/cmd/tiffin.js', LAUNCHER, { mode: 0o755 });
await writeFile('dist/cmd/package.json', '{ "type": "commonjs" }\n');
const exported = Object.keys(await import('../internal/index.ts')).join(', ');
await writeFile(
  'dist/index.js',
  `import program from './program.cjs';\nexport const { ${exported} } = program.library();\n`,
);

for (const file of await glob('internal/**/*.worker.ts'))
  await bundle(`workers/${basename(file, '.worker.ts')}`, `import './${file}';`);
