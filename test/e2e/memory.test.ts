/** Each job handles more than its heap can hold, so it crashes if any stage keeps too much. */
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { bufferSpace, range, TO_FILE } from '../support/buffer.ts';
import { eventually, freePort, scrape } from '../support/tiffin.ts';

const SMALL_HEAP = { env: { NODE_OPTIONS: '--max-old-space-size=100' } };
const ROWS = range(200);
const ROWS_FILE = { 'rows.csv': `n,site\n${ROWS.map((n) => `${n},north\n`).join('')}` };
const TAIL = { csv_tail: { paths: ['rows.csv'], follow: false } };
const BUFFER = { path: 'buffer.db' };
const INFLATE = { mapping: 'root.n = this.n.number()\nroot.padding = range(root.n, 100000)' };
const SHRINK = { mapping: 'root.n = this.n' };
const SHRUNK_TO_FILE = { ...TO_FILE, processors: [SHRINK] };

async function expectAllRows(space: ReturnType<typeof bufferSpace>, config: object) {
  const { code, log } = await space.run(config, SMALL_HEAP);
  expect(code, log).toBe(0);
  expect(space.delivered()).toEqual(ROWS);
}

test.each(
  Object.entries({
    'an input': { input: { ...TAIL, processors: [INFLATE] } },
    'a buffer, on the way in': { buffer: { sqlite: { ...BUFFER, sync: 'normal', pre_processors: [INFLATE] } } },
    'a buffer, on the way out': { buffer: { sqlite: { ...BUFFER, post_processors: [INFLATE] } } },
    'the pipeline': { pipeline: { processors: [INFLATE] } },
    'an output': { output: { broker: { outputs: [SHRUNK_TO_FILE] }, processors: [INFLATE] } },
    'the pieces of one message': {
      input: { generate: { count: 1, mapping: `root = range(1, ${ROWS.length + 1}).map_each(n -> {"n": n})` } },
      pipeline: { processors: [{ unarchive: { format: 'json_array' } }, { split: {} }, INFLATE] },
    },
  }),
)('a page that swells in the processors of %s is not held whole', (_, config) =>
  expectAllRows(bufferSpace(ROWS_FILE), { input: TAIL, output: SHRUNK_TO_FILE, ...config }),
);

test('a field that was cut from a large document does not keep that in memory', () => {
  const document = (n: number) => JSON.stringify({ n, name: 'a name that is not short', padding: 'x'.repeat(900_000) });
  const lines = ROWS.map((n) => `${gzipSync(document(n), { level: 1 }).toString('base64')}\n`);
  const processors = [
    { mapping: 'root = content().decode("base64")' },
    { decompress: { algorithm: 'gzip' } },
    { mapping: 'root = {"n": this.n, "name": this.name}' },
  ];
  return expectAllRows(bufferSpace({ 'packed.txt': lines.join('') }), {
    input: { file_tail: { path: 'packed.txt', follow: false }, processors },
    output: TO_FILE,
  });
});

test('read_until goes on from the middle of a page that left in pieces', async () => {
  const space = bufferSpace(ROWS_FILE);
  const input = { read_until: { input: { ...TAIL, processors: [INFLATE] }, check: 'this.n % 50 == 0' } };
  for (const last of [50, 100]) {
    await space.run({ input, output: SHRUNK_TO_FILE });
    expect(space.delivered()).toEqual(range(last));
  }
});

/** Starts a config whose output is down, and returns a reader of its metrics. */
async function startStalled(config: object) {
  const port = await freePort();
  const all = { http: { address: `127.0.0.1:${port}` }, output: { file: { path: '.' } }, ...config };
  const tiffin = bufferSpace().start(all, SMALL_HEAP);
  /** The value of a counter once it has stopped rising. */
  return async (name: string) => {
    let [last, unchanged] = [0, 0];
    await eventually(async () => {
      const value = (await scrape(port, name).catch(() => 0)) ?? 0;
      [last, unchanged] = [value, value > 0 && value === last ? unchanged + 1 : 0];
      expect(unchanged, tiffin.log()).toBeGreaterThan(10);
    });
    return last;
  };
}

test('small results count for the large messages that wait for their acks', async () => {
  const settled = await startStalled({
    input: { generate: { interval: '', mapping: 'root = {"n": 1, "padding": "x".repeat(1000000).uppercase()}' } },
    pipeline: { processors: [SHRINK] },
  });
  expect(await settled('input_received')).toBeLessThan(30);
});

test.each([{ memory: { limit: '75MB' } }, { system_window: { size: '1000h', limit: '75MB' } }])(
  'short rows fit in the limit of %j',
  async (buffer) => {
    const input = { generate: { interval: '', mapping: 'meta n = counter()\nroot = @n.string()' } };
    const settled = await startStalled({ input, buffer });
    expect(await settled('buffer_received')).toBeGreaterThan(40_000);
  },
);
