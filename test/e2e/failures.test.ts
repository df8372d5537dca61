/** What becomes of a message that a processor fails on. */
import { existsSync, mkdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { bufferSpace, numbered, range } from '../support/buffer.ts';
import { httpServer, untilListening } from '../support/http.ts';
import { startReady } from '../support/running.ts';
import { eventually, freePort, workspace } from '../support/tiffin.ts';

const SQLITE = { sqlite: { path: 'buffer.db' } };
const STATE = 'tiffin-state.db';
const toFile = (path = 'out/rows.jsonl') => ({ file: { path } });
const tenfold = (failsOn = 0) => ({
  label: 'tenfold',
  mapping: `root.n = if this.n == ${failsOn} { throw("no") } else { this.n * 10 }`,
});
const inOneBatch = (count: number) => numbered(count, 0, { batch_size: count });

it('sets a failed row aside as it was, and maps it once the config is mended', async () => {
  const space = bufferSpace({ 'a.csv': 'id,c,card\n1,100,4111\n2,ERR,4222\n3,0,4333\n' });
  const config = (celsius: string) => ({
    input: { csv_tail: { paths: ['a.csv'], follow: false } },
    buffer: SQLITE,
    pipeline: { processors: [{ mapping: `root = {"id": this.id, "f": ${celsius} * 1.8 + 32}` }] },
    output: toFile('out.jsonl'),
  });
  const { code, lines } = await space.run(config('this.c.number()'));
  expect([code, space.lines('out.jsonl')]).toEqual([1, ['{"f":212,"id":"1"}', '{"f":32,"id":"3"}']]);
  expect(lines.at(-1)).toContain(
    `1 message was set aside. To see why, run: tiffin buffer dead list ${space.path('buffer.db')}`,
  );
  expect(await space.json('dead', 'show', 'buffer.db')).toMatchObject([
    {
      stage: 'processor',
      component: 'root.pipeline.processors.0',
      error: expect.stringMatching(/^mapping failed: .*ERR/),
      batch: [{ payload: '{"c":"ERR","card":"4222","id":"2"}' }],
    },
  ]);

  await space.json('dead', 'replay', 'buffer.db', '--all');
  expect((await space.run(config('this.c.number()'))).code).toBe(1);
  expect(await space.json('dead', 'list', 'buffer.db')).toMatchObject([{ id: 1, attempts: 2 }]);
  await space.json('dead', 'replay', 'buffer.db', '--all');
  expect((await space.run(config('this.c.number().catch(10)'))).code).toBe(0);
  expect(space.lines('out.jsonl').slice(2)).toEqual(['{"f":50,"id":"2"}']);
  expect(await space.json('dead', 'list', 'buffer.db')).toEqual([]);
});

const PLACES: Record<string, (input: object, processors: object[]) => object> = {
  'an input': (input, processors) => ({
    input: { ...input, processors },
  }),
  "an input's batch policy": (child, processors) => ({
    input: { batched: { child, policy: { count: 2, processors } } },
  }),
  'the pipeline': (input, processors) => ({ input, pipeline: { processors } }),
  'an output': (input, processors) => ({ input, output: { ...toFile(), processors } }),
  "an output's batch policy": (input, processors) => ({
    input,
    output: { broker: { outputs: [toFile()], batching: { count: 2, processors } } },
  }),
};
const AROUND_BUFFER: typeof PLACES = {
  pre_processors: (input, pre_processors) => ({ input, buffer: { sqlite: { ...SQLITE.sqlite, pre_processors } } }),
  post_processors: (input, post_processors) => ({ input, buffer: { sqlite: { ...SQLITE.sqlite, post_processors } } }),
};
const everyPlace = [
  ...Object.entries(PLACES).flatMap(([name, make]) => [
    { name, make, buffer: { none: {} }, file: STATE },
    { name, make, buffer: SQLITE, file: 'buffer.db' },
  ]),
  ...Object.entries(AROUND_BUFFER).map(([name, make]) => ({ name, make, buffer: SQLITE, file: 'buffer.db' })),
];

describe.each(everyPlace)('on $name, with $file', ({ make, buffer, file }) => {
  const config = (input: object, processors: object[]) => ({ buffer, output: toFile(), ...make(input, processors) });

  it('a failure is set aside, and its replay runs the processors again', async () => {
    const space = bufferSpace();
    expect((await space.run(config(numbered(4), [tenfold(2)]))).code).toBe(1);
    expect(space.delivered()).toEqual([10, 30, 40]);
    expect(await space.json('dead', 'show', file)).toMatchObject([{ batch: [{ payload: '{"n":2}' }] }]);
    await space.json('dead', 'replay', file, '--all');
    expect((await space.run(config({ file: { paths: ['no such *'] } }, [tenfold()]))).code).toBe(0);
    expect(space.delivered()).toEqual([10, 30, 40, 20]);
  });

  it('an outage is waited out, in order', async () => {
    const { lookUp, failures } = await flakyLookUp([3, 5]);
    const space = bufferSpace();
    const { code, log } = await space.run(config(numbered(8), [lookUp]));
    expect([code, space.delivered(), failures()], log).toEqual([0, range(8).map((n) => n * 10), 4]);
  });
});

/** A look-up that multiplies by ten, and fails twice for each of these. */
async function flakyLookUp(failsFor: number[], times = 2) {
  const left = new Map(failsFor.map((n) => [n, times]));
  let failures = 0;
  const server = await httpServer(({ body }, response) => {
    const { n } = JSON.parse(body);
    const isDown = (left.get(n) ?? 0) > 0;
    if (isDown) [failures, response.statusCode] = [failures + 1, 503];
    left.set(n, left.get(n)! - 1);
    response.end(String(n * 10));
  });
  const processors = [{ http: { url: server.url, retries: 0 } }];
  return { ...server, lookUp: { branch: { processors, result_map: 'root.n = this' } }, failures: () => failures };
}

describe('a flag that the config handles', () => {
  const ifOdd = (processors: object[]) => ({ switch: [{ check: 'this.n % 2 == 1', processors }] });
  const failing = { mapping: 'root = if this.n > 2 { throw("no") } else { this }' };

  it.each([
    ['in the same list', { pipeline: { processors: [failing, ifOdd([{ catch: [] }])] } }],
    [
      'behind the buffer',
      { input: { ...numbered(4), processors: [failing] }, pipeline: { processors: [ifOdd([{ catch: [] }])] } },
    ],
    [
      'by a later check',
      {
        pipeline: { processors: [failing] },
        output: { switch: { cases: [{ check: 'this.n % 2 == 0 || errored() || true', output: toFile() }] } },
      },
    ],
    [
      "by the output's own field",
      {
        pipeline: { processors: [failing] },
        output: toFile('out/${! if this.n == 3 && !errored() { "x" } else { "rows" } }.jsonl'),
      },
    ],
  ])('%s is decided for each message', async (_, parts) => {
    const space = bufferSpace();
    const { code } = await space.run({ input: numbered(4), buffer: SQLITE, output: toFile(), ...parts });
    expect([code, space.delivered()]).toEqual([1, [1, 2, 3]]);
    expect(await space.json('dead', 'show', 'buffer.db')).toMatchObject([
      { stage: 'processor', batch: [{ payload: '{"n":4}' }] },
    ]);
  });

  it.each(['fan_out', 'fan_out_sequential'])('in one branch of a %s is not handled for the other', async (pattern) => {
    const space = bufferSpace();
    const aware = { ...toFile('aware'), processors: [{ mutation: 'root.failed = errored()' }] };
    const output = { broker: { pattern, outputs: [aware, toFile(), toFile('also')] } };
    await space.run({ input: numbered(3), pipeline: { processors: [tenfold(2)] }, output });
    expect([space.delivered('aware'), space.delivered(), space.delivered('also')]).toEqual([
      [10, 2, 30],
      [10, 30],
      [10, 30],
    ]);
    expect(await space.json('dead', 'list', STATE)).toHaveLength(1);
  });

  it('lets a later output take the messages of an outage, and the rest wait in order', async () => {
    const { lookUp } = await flakyLookUp([2, 3, 5]);
    const space = bufferSpace();
    const cases = [{ check: 'this.n == 3 && errored()', output: toFile('failed') }, { output: toFile() }];
    const { code } = await space.run({
      input: numbered(6),
      pipeline: { processors: [lookUp] },
      output: { switch: { cases } },
    });
    expect([code, space.delivered(), space.delivered('failed')]).toEqual([0, [10, 20, 40, 50, 60], [3]]);
  });
});

describe('a flag that nothing handles', () => {
  const unreachedCatch = { switch: [{ check: 'false', processors: [{ catch: [] }] }] };
  const run = async (processors: object[], more: object = {}) => {
    const space = bufferSpace();
    const { code, lines } = await space.run({ input: inOneBatch(3), pipeline: { processors }, ...more });
    const letters = existsSync(space.path(STATE)) ? await space.json('dead', 'show', STATE) : [];
    return { code, lines, held: letters.map(({ batch }) => batch.map(({ payload }) => JSON.parse(payload).n)) };
  };
  const sum = { mapping: 'root = if batch_index() == 0 { json("n").from_all().sum() } else { deleted() }' };
  const archive = { archive: { format: 'json_array' } };
  const filter = { mapping: 'root = if this.n < 10 { deleted() }' };

  it.each([
    ['a filter', [filter], ['{"n":10}', '{"n":30}'], [[2]]],
    ['a filter before a catch', [filter, { catch: [] }], ['{"n":10}', '{"n":30}'], [[2]]],
    ['an archive', [archive], ['[{"n":10},{"n":30}]'], [[2]]],
    ['a sum', [sum], ['40'], [[2]]],
    ['an archive that might be caught', [archive, unreachedCatch], [], [[1, 2, 3]]],
    ['a sum that might be caught', [sum, unreachedCatch], [], [[1, 2, 3]]],
    ['retry', [{ retry: { processors: [] } }], ['{"n":10}', '{"n":30}'], [[2]]],
    ['the word catch', [{ mapping: '# errored() .catch(\nroot = this.catch(0)' }], ['{"n":10}', '{"n":30}'], [[2]]],
  ])('is not hidden by %s', async (_, later, lines, held) => {
    expect(await run([tenfold(2), ...later])).toEqual({ code: 1, lines, held });
  });

  it.each([[archive], [sum]])('on a merger sets aside all that went into it', async (merger) => {
    expect(await run([merger, { mapping: 'root = throw("no")' }])).toEqual({ code: 1, lines: [], held: [[1, 2, 3]] });
  });

  it('on one piece lets the others through, and holds their source once', async () => {
    const pieces = [{ mapping: 'root = [this, {"n": 2}, {"n": 2}]' }, { unarchive: { format: 'json_array' } }];
    expect(await run([...pieces, tenfold(2)], { input: numbered(1) })).toEqual({
      code: 1,
      lines: ['{"n":10}'],
      held: [[1]],
    });
  });

  it('keeps its message from the servers that later processors talk to', async () => {
    const { url, bodies } = await httpServer();
    await run([tenfold(2), { http: { url } }]);
    expect(bodies()).toEqual(['{"n":10}', '{"n":30}']);
  });

  it('is delivered under the strategy none, and under no other', async () => {
    const under = (strategy: string) => run([tenfold(2), unreachedCatch], { error_handling: { strategy } });
    expect(await under('none')).toEqual({ code: 0, lines: ['{"n":10}', '{"n":2}', '{"n":30}'], held: [] });
    expect(await under('reject')).toEqual({ code: 1, lines: ['{"n":10}', '{"n":30}'], held: [[2]] });
    const thirdTime = { mapping: 'root = if this.n == 2 && counter() < 3 { throw("no") } else { this }' };
    const retried = await run([thirdTime, unreachedCatch], { error_handling: { strategy: 'retry' } });
    expect(retried).toEqual({ code: 0, lines: ['{"n":1}', '{"n":2}', '{"n":3}'], held: [] });
  });

  it('is not remembered by dedupe, so its replay goes through', async () => {
    const space = bufferSpace();
    const config = (input: object, failsOn: number) => ({
      input,
      pipeline: { processors: [{ dedupe: { cache: 'seen', key: '${! this.n }' } }, tenfold(failsOn)] },
      output: toFile(),
      cache_resources: [{ label: 'seen', file: { directory: 'seen' } }],
    });
    await space.run(config(numbered(2), 2));
    await space.json('dead', 'replay', STATE, '--all');
    await space.run(config(numbered(1), 0));
    expect(space.delivered()).toEqual([10, 20]);
  });
});

it('shows an outage in /ready, and stops at once with the rows still stored', async () => {
  const { lookUp } = await flakyLookUp([2], Infinity);
  const space = bufferSpace();
  const tiffin = await startReady({ buffer: SQLITE, pipeline: { processors: [lookUp] }, output: toFile() }, space);
  tiffin.child.stdin.write('{"n":2}\n{"n":3}\n');
  await eventually(async () => expect(await tiffin.status('/ready')).toBe(503));
  const { code, log } = await tiffin.stop();
  expect([code, space.delivered()], log).toEqual([0, []]);
  expect(await space.status()).toMatchObject({
    messages: 2,
    dead_letters: 0,
    last_output_error: expect.stringContaining('503'),
  });
});

it('takes a 404 for an answer about the data', async () => {
  const { url } = await httpServer((_, response) => response.writeHead(404).end());
  const { code, log } = await workspace().run({
    input: numbered(1),
    pipeline: { processors: [{ http: { url, retries: 0 } }] },
  });
  expect([code, log]).toEqual([1, expect.stringContaining('1 message was set aside')]);
});

it('tells a waiting client of the failure, and keeps nothing', async () => {
  const [space, port] = [workspace(), await freePort()];
  space.start({ input: { http_server: { address: `127.0.0.1:${port}` } }, pipeline: { processors: [tenfold(2)] } });
  await untilListening(port);
  const post = async (n: number) =>
    (await fetch(`http://127.0.0.1:${port}/post`, { method: 'POST', body: `{"n":${n}}` })).status;
  expect([await post(1), await post(2), existsSync(space.path(STATE))]).toEqual([200, 502, false]);
});

it('nacks a failure when the state file cannot be made', async () => {
  const space = bufferSpace();
  mkdirSync(space.path(STATE));
  const input = numbered(2, 0, { auto_replay_nacks: false });
  const { code, log } = await space.run({ input, pipeline: { processors: [tenfold(2)] }, output: toFile() });
  expect([code, log, space.delivered()]).toEqual([1, expect.stringContaining('set state.path'), [10]]);
});

it('is shown by preview as set aside, and nothing is stored', async () => {
  const space = workspace({
    'c.yaml': JSON.stringify({ input: numbered(2), buffer: SQLITE, pipeline: { processors: [tenfold(2)] } }),
  });
  const { stdout, stderr } = await space.command(['preview', '-n', '2', 'c.yaml']).exited;
  expect([stdout, stderr]).toEqual([
    '{"n":10}\n',
    expect.stringMatching(/# set aside by tenfold \(mapping failed: .*no\)/),
  ]);
  expect([STATE, 'buffer.db'].some((name) => existsSync(space.path(name)))).toBe(false);
});
