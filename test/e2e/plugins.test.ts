import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { workspace } from '../support/tiffin.ts';

const example = (name: string) => readFileSync(`config-examples/plugin/${name}`, 'utf8');
const args = ['--plugin', './plant.ts'];

it('runs the worked example from a folder with no package in it', async () => {
  const folder = workspace({ 'plant.ts': example('plant.ts') });
  expect((await folder.run(example('config.yaml'), { args })).code).toBe(0);
  expect(folder.lines('labels.txt')).toEqual(['32 °F', '122 °F', '212 °F']);
});

it("gives a plugin lint, metrics and the engine's handling of refusals", async () => {
  const folder = workspace({ 'plant.ts': example('plant.ts') });
  expect((await folder.run({ input: { ramp: { too: 1 } } }, { args })).stderr).toContain(
    'input.ramp.too: unknown field; did you mean "to"?',
  );
  const output = { fallback: [{ label_printer: { device: 'labels', width: 13 } }, { stdout: {} }] };
  const { lines } = await folder.run(
    { input: { ramp: { to: 10, step: 5 } }, output, metrics: { prometheus: { file_output_path: 'metrics' } } },
    { args },
  );
  expect([folder.lines('labels'), lines]).toEqual([['{"celsius":0}', '{"celsius":5}'], ['{"celsius":10}']]);
  expect(folder.read('metrics')).toContain('output_sent{label="",path="root.output.fallback.0"} 2');
});

it('says what is wrong with a plugin', async () => {
  const { code, stderr } = await workspace({ 'plant.ts': 'export default 5;' }).run({}, { args });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/^cannot load the plugin .\/plant.ts: the default export must be/),
  ]);
});

it('runs a config from code', async () => {
  const { run, define, z } = await import('../../dist/index.js');
  const received: string[] = [];
  const write = (batches) => void received.push(...batches.flat().map((message) => message.text));
  const collect = define({
    kind: 'output',
    name: 'collect',
    summary: '',
    config: z.strictObject({}),
    create: () => ({ write }),
  });
  const config = {
    http: { enabled: false },
    input: { generate: { count: 2, interval: '', mapping: 'root = counter()' } },
    output: { collect: {} },
  };
  await run(config, { plugins: [collect] });
  expect(received).toEqual(['1', '2']);
  await expect(run(config)).rejects.toThrow('unknown output');
});
