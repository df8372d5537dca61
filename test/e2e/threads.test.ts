import { expect, it } from 'vitest';
import { eventually, linesOf, workspace } from '../support/tiffin.ts';

const slow = 'range(0, 2000).map_each(n -> n * 2).sum()';
const processors = [
  { unarchive: { format: 'json_array' } },
  {
    label: 'work',
    mapping: `
      meta half = this.n / 2
      root = if this.n % 7 == 0 { deleted() } else if this.n % 11 == 0 { throw("bad") } else { this.merge({"sum": ${slow}}) }
      root.exact = if this.n % 3 == 0 { [(this.n * 1000000).number(), "x".bytes(), 9007199254740992 + 1] }`,
  },
];
// It shows the types of values, which JSON alone would hide.
const show =
  'root = "%v %v %v %v %v".format(content().string(), this.exact.or([]).map_each(v -> v.type() + v.string()), @half, error(), error_source_label())';

const page = (from: number) =>
  Array.from({ length: 50 }, (_, at) => `[{"n":${from + at},"price":1.10},{"n":${from + at + 1e6}}]\n`).join('');

it('a pipeline gives the same messages, order and metrics on several threads as on one', async () => {
  const folder = workspace();
  const config = (threads: number) => ({
    pipeline: { threads, processors },
    output: { stdout: {}, processors: [{ mapping: show }] },
    logger: { level: 'DEBUG' },
    metrics: { prometheus: { file_output_path: `metrics-${threads}` } },
  });
  const counters = (threads: number) =>
    linesOf(folder.read(`metrics-${threads}`)).filter((line) => /^processor_(sent|error|latency_ns_count)/.test(line));

  const shared = folder.start(config(2));
  let input = '';
  const feed = (pages: number) => {
    for (let left = pages; left > 0; left--) {
      const text = page(input.length);
      input += text;
      shared.child.stdin.write(text);
    }
  };
  await eventually(() => {
    if (shared.child.stdin.writableLength === 0) feed(10);
    expect(shared.log()).toContain('now runs on 2 threads');
  });
  feed(100);
  shared.child.stdin.end();

  const [several, one] = [await shared.exited, await folder.run(config(1), { stdin: input })];
  expect(several.log).not.toContain('A thread of the pipeline ended');
  expect(one.stdout).toMatch(/numbere?\d\.\d+e\+\d+ bytesx number9007199254740993/);
  expect(several.stdout === one.stdout).toBe(true);
  expect(counters(2)).toEqual(counters(1));
});
