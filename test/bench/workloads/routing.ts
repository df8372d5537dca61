import { readingsJson } from '../data.ts';
import { linesIn, OUT, type Job, type Workload } from '../workload.ts';

const OTHER = { file: { path: 'other' } };
const file = (path: string) => ({ file: { paths: [path] } });

function into(name: string, output: object, copies = 1): Workload {
  return {
    name,
    rows: 400_000,
    prepare: (bench) => ({
      config: { input: file(readingsJson(bench)), output },
      output: (run) => [...linesIn(run), ...linesIn(run, 'other')],
      expected: bench.rows * copies,
    }),
  };
}

function from(name: string, input: (path: string) => object, copies = 1): Workload {
  return {
    name,
    rows: 400_000,
    prepare: (bench) => ({ config: { input: input(readingsJson(bench)), output: OUT }, expected: bench.rows * copies }),
  };
}

const generated = (count: number): Job => ({
  config: {
    input: { generate: { count, interval: '', mapping: 'root = {"n": counter(), "site": "north"}' } },
    output: OUT,
  },
});

export default [
  { name: 'start-up: one message', rows: 1, target: 0, prepare: ({ rows }) => generated(rows) },
  { name: 'generate', rows: 500_000, prepare: ({ rows }) => generated(rows) },
  {
    name: 'stdin to stdout',
    rows: 500_000,
    prepare: (bench) => ({ config: {}, stdin: readingsJson(bench), output: (run) => linesIn(run, 'stdout') }),
  },
  from('batched input', (path) => ({ batched: { child: file(path), policy: { count: 100, period: '100ms' } } })),
  from('broker input', (path) => ({ broker: { inputs: [file(path), file(path)] } }), 2),
  from('sequence input', (path) => ({ sequence: { inputs: [file(path), file(path)] } }), 2),
  from('read_until input', (path) => ({ read_until: { input: file(path), check: 'this.id < 0' } })),
  into('file output', OUT),
  into('fan_out', { broker: { outputs: [OUT, OTHER] } }, 2),
  into('round_robin', { broker: { pattern: 'round_robin', outputs: [OUT, OTHER] } }),
  into('switch output', { switch: { cases: [{ check: 'this.status == "alarm"', output: OTHER }, { output: OUT }] } }),
  into('fallback', { fallback: [OUT, OTHER] }),
  into('retry output', { retry: { output: OUT } }),
  into('drop_on', { drop_on: { error: true, output: OUT } }),
  into('reject_errored', { reject_errored: OUT }),
] satisfies Workload[];
