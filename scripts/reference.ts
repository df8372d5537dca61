/** `npm run docs` writes docs/reference/ from the schemas and the benchmark's results. `--check` fails if it is stale. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { bloblangReference } from './bloblang-reference.ts';
import { componentPages } from './component-reference.ts';

const FOLDER = 'docs/reference';

const pages = new Map([...(await componentPages()), ['bloblang.md', bloblangReference()]]);

for (const [name, text] of pages) {
  const path = `${FOLDER}/${name}`;
  if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
  if (process.argv.includes('--check')) {
    console.error(`${path} is stale; run \`npm run docs\``);
    process.exitCode = 1;
  } else {
    mkdirSync(FOLDER, { recursive: true });
    writeFileSync(path, text);
  }
}
