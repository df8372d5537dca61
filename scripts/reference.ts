/** `npm run docs` writes the docs that come from the schemas and the benchmark's results. `--check` fails if they are stale. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { benchmarkReport } from './benchmark-report.ts';
import { bloblangReference } from './bloblang-reference.ts';
import { componentPages } from './component-reference.ts';

const reference = (await componentPages()).set('bloblang.md', bloblangReference());
const pages = [
  ...[...reference].map(([name, text]) => [`docs/reference/${name}`, text] as const),
  ...benchmarkReport(),
];

for (const [path, text] of pages) {
  if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
  if (process.argv.includes('--check')) {
    console.error(`${path} is stale; run \`npm run docs\``);
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
