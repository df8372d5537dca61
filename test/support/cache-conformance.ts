/**
 * What every cache must do, tried through the real program. `cache` gives the config of one cache resource, without its
 * label. Keys are fresh for each test, so a cache may be shared between them.
 */
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { workspace } from './tiffin.ts';

interface Traits {
  /** Whether it honours the `ttl` that a key is set with. */
  expires: boolean;
  /** Whether keys outlive the process. */
  persists: boolean;
  /** Other caches that this one names. */
  others?: object[];
}

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString('hex');

export function cacheConformance(cache: () => object | Promise<object>, { expires, persists, others = [] }: Traits) {
  /** Each call of the result is one run of the program. It gives the outcome of each step that `shows`. */
  async function newSubject() {
    const space = workspace();
    const prefix = randomUUID();
    const resources = [{ label: 'subject', ...(await cache()) }, ...others];
    const operation = (operator: string, key: string, fields = {}) => ({
      cache: { resource: 'subject', operator, key: `${prefix}-${key}`, ...fields },
    });
    async function run(processors: object[]) {
      const { code, lines, log } = await space.run({
        input: { generate: { count: 1, interval: '', mapping: 'root = []' } },
        pipeline: { processors },
        cache_resources: resources,
        output: { stdout: {} },
      });
      expect(code, log).toBe(0);
      return JSON.parse(lines[0]);
    }
    return { operation, run };
  }

  /** Adds what `step` gave, or its error, to the array that is the message. */
  const shown = (step: object, as = 'content().string()') => ({
    branch: {
      request_map: 'root = "ok"',
      processors: [step, { mapping: `root = [error() | ${as}]` }, { catch: [] }],
      result_map: 'root = root.append(this.index(0))',
    },
  });
  const missing = expect.stringContaining('key does not exist');
  const taken = expect.stringContaining('key already exists');

  test('sets, adds, gets and deletes', async () => {
    const { operation, run } = await newSubject();
    const steps: [object, unknown][] = [
      [operation('get', 'a'), missing],
      [operation('exists', 'a'), 'false'],
      [operation('delete', 'a'), 'ok'],
      [operation('add', 'a', { value: 'first' }), 'ok'],
      [operation('add', 'a', { value: 'second' }), taken],
      [operation('get', 'a'), 'first'],
      [operation('set', 'a', { value: 'third' }), 'ok'],
      [operation('get', 'a'), 'third'],
      [operation('exists', 'a'), 'true'],
      [operation('delete', 'a'), 'ok'],
      [operation('get', 'a'), missing],
      [operation('add', 'a', { value: '' }), 'ok'],
      [operation('get', 'a'), ''],
      [operation('add', 'a', { value: 'fourth' }), taken],
    ];
    expect(await run(steps.map(([step]) => shown(step)))).toEqual(steps.map(([, outcome]) => outcome));
  });

  test('keeps any bytes, under keys of any text', async () => {
    const { operation, run } = await newSubject();
    const keys = ['key', 'KEY', 'kéy 😀', `'; "%_*\\`];
    const outcomes = await run([
      ...keys.map((key, at) => operation('set', key, { value: `${at}` })),
      operation('set', 'bytes', { value: `\${! "${EVERY_BYTE}".decode("hex") }` }),
      ...keys.map((key) => shown(operation('get', key))),
      shown(operation('get', 'bytes'), 'content().encode("hex")'),
    ]);
    expect(outcomes).toEqual(['0', '1', '2', '3', EVERY_BYTE]);
  });

  test('lets just one of many add a key at once', async () => {
    const { operation, run } = await newSubject();
    const winners = await run([
      { mapping: 'root = range(0, 20)' },
      { unarchive: { format: 'json_array' } },
      { parallel: { processors: [operation('add', 'race', { value: '${! content() }' })] } },
      { catch: [{ mapping: 'root = if error().contains("key already exists") { deleted() }' }] },
      { archive: { format: 'json_array' } },
      shown(operation('get', 'race'), 'this'),
    ]);
    expect(winners).toEqual([winners[0], winners[0]]);
  });

  if (expires) {
    test('forgets a key after its ttl, and then lets it be added', async () => {
      const { operation, run } = await newSubject();
      const outcomes = await run([
        operation('set', 'brief', { value: 'old', ttl: '20ms' }),
        operation('add', 'added', { value: 'old', ttl: '20ms' }),
        operation('set', 'renewed', { value: 'old', ttl: '20ms' }),
        operation('set', 'renewed', { value: 'kept', ttl: '1h' }),
        { sleep: { duration: '100ms' } },
        shown(operation('get', 'brief')),
        shown(operation('add', 'added', { value: 'new', ttl: '1h' })),
        shown(operation('get', 'added')),
        shown(operation('get', 'renewed')),
      ]);
      expect(outcomes).toEqual([missing, 'ok', 'new', 'kept']);
    });
  }

  if (persists) {
    test('still has a key after a restart', async () => {
      const { operation, run } = await newSubject();
      await run([operation('set', 'a', { value: 'kept' })]);
      expect(await run([shown(operation('get', 'a'))])).toEqual(['kept']);
    });
  }
}
