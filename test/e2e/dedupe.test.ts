import { expect, test } from 'vitest';
import { eventually, workspace } from '../support/tiffin.ts';

const dedupe = { dedupe: { cache: 'seen', key: '${! content() }' } };
const inMemory = [{ label: 'seen', memory: {} }];
const onDisk = [{ label: 'seen', file: { directory: 'seen' } }];
const toFile = { file: { path: 'out.txt' } };

/** Fails each message the first time that it sees it. */
const failsOnce = {
  switch: {
    cases: [{ check: 'count("try " + content().string()) == 1', output: { reject: 'not yet' } }, { output: toFile }],
  },
};

test.each([
  ['the pipeline', { input: { stdin: {} }, pipeline: { processors: [dedupe] }, output: failsOnce }],
  ['the input', { input: { stdin: {}, processors: [dedupe] }, output: failsOnce }],
  ['the output', { input: { stdin: {} }, output: { ...failsOnce, processors: [dedupe] } }],
  [
    'nested processors',
    {
      input: { stdin: {} },
      pipeline: { processors: [{ try: [{ mapping: 'root = content()' }, { switch: [{ processors: [dedupe] }] }] }] },
      output: failsOnce,
    },
  ],
])('in %s, a message that is offered again after a failure is no duplicate', async (_, config) => {
  const { run, lines } = workspace();
  const { code, log } = await run({ ...config, cache_resources: inMemory }, { stdin: 'a\nb\na\nc\nb\n' });
  expect(code, log).toBe(0);
  expect(lines('out.txt').toSorted()).toEqual(['a', 'b', 'c']);
});

test('a message that the retry processor tries again is no duplicate', async () => {
  const flaky = { mapping: 'root = if count("try") < 3 { throw("not yet") }' };
  const { lines } = await workspace().run(
    {
      pipeline: { processors: [{ retry: { backoff: { initial_interval: '1ms' }, processors: [dedupe, flaky] } }] },
      cache_resources: inMemory,
    },
    { stdin: 'a\na\n' },
  );
  expect(lines).toEqual(['a']);
});

test.each([
  [
    'the pipeline',
    (held) => ({ buffer: { sqlite: { path: 'buffer.db' } }, pipeline: { processors: [dedupe, ...held] } }),
  ],
  [
    'post_processors',
    (held) => ({
      buffer: { sqlite: { path: 'buffer.db', post_processors: [dedupe] } },
      pipeline: { processors: held },
    }),
  ],
])('in %s, a crash loses no message, and delivered keys outlive it', async (_, placed) => {
  const { start, run, lines } = workspace();
  const config = (held) => ({ ...placed(held), output: toFile, cache_resources: onDisk });
  const doomed = start(config([{ log: { message: 'got past' } }, { sleep: { duration: '1h' } }]), { stdin: 'a\n' });
  await eventually(() => expect(doomed.log()).toContain('got past'));
  await doomed.stop('SIGKILL');

  await run(config([]), { stdin: '' });
  expect(lines('out.txt')).toEqual(['a']);
  await run(config([]), { stdin: 'a\nb\n' });
  expect(lines('out.txt')).toEqual(['a', 'b']);
});

test.each([
  [{}, ['../outside true']],
  [{ drop_on_err: true }, []],
])('when the cache fails, %j gives %j', async (fields, expected) => {
  const processors = [
    { dedupe: { ...dedupe.dedupe, ...fields } },
    { mapping: 'root = "%s %v".format(content(), errored())' },
  ];
  const { lines } = await workspace().run(
    { pipeline: { processors }, cache_resources: onDisk },
    { stdin: '../outside\n' },
  );
  expect(lines).toEqual(expected);
});
