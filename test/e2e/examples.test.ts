import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Ajv } from 'ajv';
import { globSync } from 'tinyglobby';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { eventually, freePort, scrape, workspace } from '../support/tiffin.ts';

const plugin = ['--plugin', resolve('config-examples/plugin/plant.ts')];

/** The examples, and each YAML block of the docs that starts with a top-level section of a config. */
const configs = new Map([
  ...globSync(['config-examples/**/*.yaml', 'deploy/tiffin.yaml']).map(
    (path) => [path, readFileSync(path, 'utf8')] as const,
  ),
  ...globSync(['README.md', 'docs/**/*.md']).flatMap((path) =>
    [
      ...readFileSync(path, 'utf8').matchAll(
        /^```yaml\n((?:#.*\n)*(?:input|buffer|pipeline|output|http|\w+_resources):[^]*?)^```/gm,
      ),
    ].map(([, text], index) => [`${path}-${index}.yaml`, text!] as const),
  ),
]);

it('every config in the examples and the docs passes lint', async () => {
  const env = Object.fromEntries(
    [...[...configs.values()].join().matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [
      name,
      name.endsWith('HASH') ? Buffer.alloc(32).toString('base64') : 'host=set',
    ]),
  );
  const linted = await workspace(Object.fromEntries(configs)).command(['lint', ...plugin, './...'], { env }).exited;
  expect(linted).toMatchObject({ code: 0, stderr: '' });
});

it('and is valid by the JSON Schema, which a mistake is not', async () => {
  const { stdout } = await workspace().command(['list', ...plugin, '--format', 'jsonschema']).exited;
  const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(stdout));
  for (const [name, text] of configs)
    expect(validate(parse(text, { merge: true })) || validate.errors, name).toBe(true);
  expect(validate({ input: { csv_tail: { paths: ['a'], batch_count: '${COUNT}' } } })).toBe(true);
  expect(validate({ input: { csv_tail: { paths: ['a'], batch_count: 'many' } } })).toBe(false);
  expect(validate({ output: { broker: { outputs: [{ fle: {} }] } } })).toBe(false);
});

it('the demo fills a table, and serves metrics where it says', async () => {
  const port = await freePort();
  const cwd = workspace().folder;
  const args = ['--import', import.meta.resolve('tsx'), resolve('scripts/demo.ts')];
  const demo = spawn(process.execPath, args, { cwd, env: { ...process.env, DEMO_ADDRESS: `127.0.0.1:${port}` } });
  onTestFinished(() => void demo.kill());
  expect(String(await once(demo.stdout, 'data'))).toContain(`http://127.0.0.1:${port}/metrics`);
  await eventually(async () => expect(await scrape(port, 'output_sent')).toBeGreaterThan(1));
  expect(execFileSync(process.execPath, [...args, 'rows'], { cwd, encoding: 'utf8' })).toMatch(/Z' +│ 3\d\d/);
  demo.kill();
  expect(await once(demo, 'exit')).toEqual([0, null]);
});
