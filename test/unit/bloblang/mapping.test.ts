import { describe, expect, test } from 'vitest';
import type { Cache } from '../../../internal/core/component/contracts.ts';
import { Message } from '../../../internal/core/message/message.ts';
import { compileInterpolation, compileMapping } from '../../../internal/languages/bloblang/index.ts';
import { defineFunction, param } from '../../../internal/languages/bloblang/table.ts';
import { newEnvironment } from '../../../internal/languages/bloblang/types.ts';
import { compile, mapCache } from '../../support/bloblang.ts';

const batchOf = (...payloads: string[]) => payloads.map((payload, n) => Message.of(payload, { n }));

describe('a mapping', () => {
  test('changes neither its input nor its own literals', () => {
    const mapping = compile('root = this\nroot.a.b = 2\nroot.c = {"n": 0}\nroot.c.n = root.c.n + 1\nmeta n = 9');
    const batch = batchOf('{"a":{"b":1}}');
    for (let run = 0; run < 2; run++) expect(mapping.map(batch, 0)?.text).toBe('{"a":{"b":2},"c":{"n":1}}');
    expect([batch[0].value, batch[0].metadata]).toEqual([{ a: { b: 1 } }, { n: 0 }]);
  });

  test('a mutation of a wide document sees only the fields that it has set', () => {
    const fields = Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`f${at}`, at]));
    const mutation = compile(
      'root.a.b = this.length()\nroot.c = root.keys().length()\nroot.d = deleted()\nroot.f0 = this.a',
    );
    const batch = batchOf(JSON.stringify(fields));
    for (let run = 0; run < 60; run++)
      expect((mutation.mutate(batch, 0) as Message).value).toStrictEqual({
        ...fields,
        a: { b: 100 },
        c: 101,
        f0: { b: 100 },
      });
    expect(batch[0].value).toEqual(fields);
  });

  test.each(['', 'root = this'])('leaves no trace of a field that a wide result did not get, after "%s"', (start) => {
    const fields = Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`f${at}`, at]));
    const assignments = start ? [] : Object.entries(fields).map(([key, value]) => `root.${key} = ${value}`);
    const lines = [start, ...assignments, 'root.a = if false { 1 }', 'root.b.c = deleted()', 'root.f0 = deleted()'];
    const { f0: _, ...rest } = fields;
    const plain = compile(lines.join('\n'));
    const reading = compile([...lines, 'root.count = root.length()', 'root.last = 1'].join('\n'));
    const batch = batchOf(JSON.stringify(fields));
    for (let run = 0; run < 60; run++) {
      expect(Object.entries(plain.query(batch, 0) as object)).toEqual(Object.entries(rest));
      expect(Object.entries(reading.query(batch, 0) as object)).toEqual(
        Object.entries({ ...rest, count: 99, last: 1 }),
      );
    }
    expect(batch[0].value).toEqual(fields);
  });

  test('refuses NaN every time, even from literals', () => {
    const mapping = compile('root = "NaN".number().array()');
    for (let run = 0; run < 2; run++) expect(() => mapping.map(batchOf('{}'), 0)).toThrow('JSON cannot hold');
  });

  test('reads other messages of the batch', () => {
    const mapping = compile('root = [json("v").from(-1), metadata("n").from_all(), this.v.from(0), batch_index()]');
    expect(mapping.query(batchOf('{"v":1}', '{"v":2}', '{"v":3}'), 1)).toEqual([3, [0, 1, 2], 2, 1]);
  });

  test('maps onto another message', () => {
    const target = Message.of('{"id":1}', { from: 'target' });
    const result = compile('root.answer = this\nmeta seen = [@from, metadata("n")]').mapOnto(target, batchOf('42'), 0);
    expect([result?.text, result?.metadata]).toEqual(['{"answer":42,"id":1}', { from: 'target', seen: ['target', 0] }]);
  });

  test('as a check must give a boolean', () => {
    expect(compile('this.n > 1').check(batchOf('{"n":2}'), 0)).toBe(true);
    expect(() => compile('this.n').check(batchOf('{"n":2}'), 0)).toThrow(
      'expected bool value, got number from mapping',
    );
    expect(() => compile('deleted()').check(batchOf('{}'), 0)).toThrow('resulted in deleted message');
  });

  test.each([
    ['root = this.a.uppercase() + hostname() + metadata("a")', true],
    ['root = counter()', false],
    ['root = batch_size()', false],
    ['map a {\nroot = json().from_all()\n}\nroot = this.apply("a")', false],
    ['root = cache_get("a", "b")', false],
  ])('knows whether %j is stateless', (source, stateless) => expect(compile(source).stateless).toBe(stateless));

  test('counts, and repeats a seeded sequence', () => {
    const source = 'root = [counter(set: this.set), random_int(seed: 4, min: 5, max: 7)]';
    const runs = (mapping = compile(source)) =>
      ['{"set":7}', '{}', '{"set":2}'].map((payload) => mapping.query(batchOf(payload), 0) as number[]);
    expect(runs().map(([count]) => count)).toEqual([7, 7, 2]);
    expect(runs()).toEqual(runs());
    expect(runs().every(([, random]) => random >= 5 && random <= 7)).toBe(true);
  });

  test("calls a user's function", () => {
    const environment = newEnvironment('.');
    const params = [param.integer('n', '')] as const;
    environment.functions.set(
      'double',
      defineFunction({ name: 'double', summary: '', params, examples: [], run: (_, n) => n * 2 }),
    );
    expect(compileMapping('double(n: this)', environment).query(batchOf('21'), 0)).toBe(42);
  });
});

describe('a mutation', () => {
  const mutate = (source: string, payload: string) => compile(source).mutate(batchOf(payload), 0) as Message;

  test('sees its own changes', () => {
    const { text } = mutate(
      'root.a = 2\nmeta n = 5\nroot.b = [this.a, json("a"), metadata("n"), content().string()]',
      '{"a":1}',
    );
    expect(text).toBe('{"a":2,"b":[2,2,5,"{\\"a\\":2}"]}');
  });

  test('keeps the changes made before a failure', () => {
    expect(() => mutate('root.a = 2\nmeta n = 5\nroot.b = throw("no")', '{"a":1}')).toThrow(
      expect.objectContaining({
        message: 'failed assignment (line 3): no',
        edited: expect.objectContaining({ text: '{"a":2}', metadata: { n: 5 } }),
      }),
    );
  });

  test('leaves a payload that it did not change byte for byte', () => {
    expect(mutate('meta a = this.b\nroot.c = if false { 1 }', '{ "b": 1, "a": 2 }').text).toBe('{ "b": 1, "a": 2 }');
  });
});

describe('a cache on another server', () => {
  function remote(source: string, overrides: Partial<Cache> = {}) {
    const local = mapCache();
    const environment = newEnvironment('.');
    environment.caches.set('c', {
      get: async (key) => local.get(key),
      set: async (key, value) => local.set(key, value),
      add: async (key, value) => local.add(key, value),
      delete: async (key) => local.delete(key),
      ...overrides,
    });
    return compileMapping(source, environment);
  }

  test('is waited for, and each side effect happens once', async () => {
    const mapping = remote(
      'root.seen = this.map_each(key -> cache_add("c", key, counter().string()).catch(cache_get("c", key).string()))',
    );
    expect((await mapping.mapWaiting(batchOf('["a","b","a"]'), 0))?.text).toBe('{"seen":[null,null,"1"]}');
    expect((await mapping.mapWaiting(batchOf('["d","d"]'), 0))?.text).toBe('{"seen":[null,"4"]}');
  });

  test('is waited for inside the argument of another call', async () => {
    const mapping = remote('root.n = counter(min: cache_get("c", "start").number(10))\nroot.m = counter()');
    expect((await mapping.mutate(batchOf('{}'), 0))?.text).toBe('{"m":1,"n":10}');
  });

  test('fails the message when it fails, or where nothing can wait', async () => {
    const mapping = remote('root = cache_get("c", "a")', { get: () => Promise.reject(new Error('no connection')) });
    await expect(mapping.mapWaiting(batchOf('{}'), 0)).rejects.toThrow('failed assignment (line 1): no connection');
    expect(() => mapping.query(batchOf('{}'), 0)).toThrow('only a mapping or mutation processor can wait');
  });
});

describe('an interpolation', () => {
  const interpolate = (source: string) => compileInterpolation(source, newEnvironment('.'));
  const batch = batchOf('{"a":"x/y","f":1234567.5,"o":{"k":"<"}}');

  test.each([
    ['$5 ${a} ${{! this.a }} $', '$5 ${a} ${! this.a } $'],
    ['${! this.a }-${!@n}-${! this.none }', 'x/y-0-null'],
    ['${! this.f } ${! this.f + 0 }', '1234567.5 1.2345675e+06'],
    ['${! this.o } ${! {"}": 1} }', '{"k":"\\u003c"} {"}":1}'],
  ])('%s', (source, expected) => {
    expect(interpolate(source).text(batch, 0)).toBe(expected);
    expect(Buffer.from(interpolate(source).bytes(batch, 0)).toString()).toBe(expected);
  });

  test('escapes results only, and knows its fixed text', () => {
    expect(interpolate('a/${! this.a }').text(batch, 0, encodeURIComponent)).toBe('a/x%2Fy');
    expect(interpolate('a/${! this.a }')).toMatchObject({ fixed: undefined, prefix: 'a/' });
    expect(interpolate('a/b').fixed).toBe('a/b');
  });

  test('keeps bytes that are not text', () => {
    expect([...interpolate('a${! content() }').bytes([Message.of(Buffer.of(0xff))], 0)]).toEqual([0x61, 0xff]);
  });

  test('reports mistakes and failures', () => {
    expect(() => interpolate('${! this.a')).toThrow('expected }');
    expect(() => interpolate('${! this.f.uppercase() }').text(batch, 0)).toThrow(/^expected string value, got number/);
  });
});
