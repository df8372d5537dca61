import { expect, it } from 'vitest';
import { workspace } from '../support/tiffin.ts';

const buffer = { sqlite: { path: 'buffer.db' } };
const to = { driver: 'sqlite', dsn: 'out.db' };
const table = (fields = {}) => ({ sql_table: { ...to, table: 't', exactly_once: true, ...fields } });

const lint = (config: object) =>
  workspace({ 'c.yaml': JSON.stringify({ input: { stdin: {} }, buffer, ...config }) }).command(['lint', 'c.yaml'])
    .exited;

it.each([
  ['no sqlite buffer', { buffer: { memory: {} }, output: table() }],
  ['max_in_flight is above 1', { output: table({ max_in_flight: 2 }) }],
  ['may send a row to another output', { output: { broker: { pattern: 'round_robin', outputs: [table(), table()] } } }],
  ['behind a buffered output', { output: { buffered: { path: 'own.db', output: table() } } }],
  [
    'not one fixed statement',
    { output: { sql_raw: { ...to, query: '${! content() }', unsafe_dynamic_query: true, exactly_once: true } } },
  ],
  [
    'a restart would form in another way',
    { output: table({ batching: { count: 5, processors: [{ archive: { format: 'json_array' } }] } }) },
  ],
  [
    'named in more than one place',
    {
      output: { broker: { outputs: [{ resource: 'a' }, { resource: 'a' }] } },
      output_resources: [{ label: 'a', ...table() }],
    },
  ],
])('lint refuses exactly_once: %s', async (why, config) => {
  const { code, log } = await lint(config);
  expect([code, log]).toEqual([1, expect.stringMatching(`exactly_once cannot hold here: .*${why}`)]);
});

it('lint takes it under fan_out, switch and fallback', async () => {
  const outputs = [
    table(),
    { switch: { cases: [{ check: 'this.a', output: table() }, { output: { fallback: [table(), { drop: {} }] } }] } },
  ];
  expect(await lint({ output: { broker: { outputs } } })).toMatchObject({ code: 0, log: '' });
});

it('by default, sql_table runs where it cannot hold, and says so', async () => {
  const { code, log } = await workspace().run({ output: table({ exactly_once: undefined }) }, { stdin: '{"n":1}\n' });
  expect([code, log]).toEqual([0, expect.stringContaining('may repeat rows, since the config has no sqlite buffer')]);
});
