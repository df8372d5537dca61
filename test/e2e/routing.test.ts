import { mkdirSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { eventually, workspace } from '../support/tiffin.ts';

const numbers = (count: number, batch_size = 1) => ({
  generate: { count, batch_size, interval: '', mapping: 'root = counter()' },
});
const upTo = (count: number) => Array.from({ length: count }, (_, index) => String(index + 1));
const file = (path: string, more = {}) => ({ file: { path }, ...more });
const joined = { processors: [{ archive: { format: 'json_array' } }] };
const when = (check: string, output: object, otherwise: object) => ({
  switch: { cases: [{ check, output }, { output: otherwise }] },
});

describe('inputs with children', () => {
  it('flushes the remainder of a count-only policy when the input ends', async () => {
    const { code, lines } = await workspace().run({
      input: { batched: { child: numbers(5), policy: { count: 2, ...joined } } },
    });
    expect({ code, lines }).toEqual({ code: 0, lines: ['[1,2]', '[3,4]', '[5]'] });
  });

  it('flushes for a source that waits on its first position', async () => {
    const inputs = ['a.csv', 'b.csv'].map((path) => ({ csv_tail: { paths: [path], follow: false } }));
    const input = { batched: { child: { sequence: { inputs } }, policy: { count: 100 } } };
    const { code, lines } = await workspace({ 'a.csv': 'id,v\n1,a\n', 'b.csv': 'id,v\n2,b\n' }).run({ input });
    expect([code, lines]).toEqual([0, ['{"id":"1","v":"a"}', '{"id":"2","v":"b"}']]);
  });

  it('flushes by check and by size, and never cuts an incoming batch', async () => {
    const run = async (child: object, policy: object) =>
      (await workspace().run({ input: { batched: { child, policy: { ...policy, ...joined } } } })).lines;
    expect(await run(numbers(5), { check: 'this % 3 == 0' })).toEqual(['[1,2,3]', '[4,5]']);
    expect(await run(numbers(6, 2), { byte_size: 3 })).toEqual(['[1,2,3,4]', '[5,6]']);
  });

  it('reads a sequence in order, and a broker whole', async () => {
    const inputs = [numbers(2), { ...numbers(2), processors: [{ mapping: 'root = this * 10' }] }];
    expect((await workspace().run({ input: { sequence: { inputs } } })).lines).toEqual(['1', '2', '10', '20']);
    expect((await workspace().run({ input: { broker: { inputs } } })).lines.sort()).toEqual(['1', '10', '2', '20']);
  });

  it.each([
    ['full-outer', 'array', 2, ['{"a":["x","z"],"id":1}', '{"a":"y","id":2}', '{"b":1,"id":3}']],
    ['outer', 'keep', 1, ['{"a":"x","id":1}', '{"b":1,"id":3}']],
  ])('joins a sequence: %s, %s', async (type, merge_strategy, iterations, joinedLines) => {
    const folder = workspace({ a: '{"id":1,"a":"x"}\n{"id":2,"a":"y"}\n', b: '{"id":1,"a":"z"}\n{"id":3,"b":1}\n' });
    const inputs = [{ file: { paths: ['a'] } }, { file: { paths: ['b'] } }];
    const { code, lines } = await folder.run({
      input: { sequence: { inputs, sharded_join: { type, merge_strategy, iterations, id_path: 'id' } } },
    });
    expect([code, lines.sort()]).toEqual([0, joinedLines.toSorted()]);
  });

  it('gives up an unfinished join on a signal, without waiting for its acks', async () => {
    const inputs = [{ generate: { mapping: 'root.id = 1' }, processors: [{ log: { message: 'has one' } }] }];
    const running = workspace().start({
      input: { sequence: { inputs, sharded_join: { type: 'full-outer', id_path: 'id' } } },
      shutdown_timeout: '1h',
    });
    await eventually(() => expect(running.log()).toContain('has one'));
    expect(await running.stop()).toMatchObject({ code: 1, stderr: expect.stringContaining('before the join') });
  });

  it('reads until a check passes, restarting the child if asked', async () => {
    const processors = [{ mapping: 'root = content().string() + @bento_read_until.or("")' }];
    const endless = await workspace().run({
      input: { read_until: { input: numbers(0), check: 'this == 3' }, processors },
    });
    expect(endless).toMatchObject({ code: 0, lines: ['1', '2', '3final'] });
    const input = { file: { paths: ['in.txt'] } };
    const restarted = await workspace({ 'in.txt': 'a\nb\n' }).run({
      input: { read_until: { input, restart_input: true, check: 'counter() == 5' } },
    });
    expect(restarted).toMatchObject({ code: 0, lines: ['a', 'b', 'a', 'b', 'a'] });
  });

  it('replays a nacked message after the check has passed, through the processors of its child', async () => {
    const input = { ...numbers(0), processors: [{ mapping: 'root = this * 10' }] };
    const output = when('if this == 20 { counter() < 3 } else { false }', { reject: 'not yet' }, { stdout: {} });
    expect(await workspace().run({ input: { read_until: { input, check: 'this == 30' } }, output })).toMatchObject({
      code: 0,
      lines: ['10', '30', '20'],
    });
  });

  it('does not count the messages that generate deletes', async () => {
    const mapping = 'let n = counter()\nroot = if $n % 2 == 0 { deleted() } else { $n }';
    const { lines } = await workspace().run({ input: { generate: { count: 3, interval: '', mapping } } });
    expect(lines).toEqual(['1', '3', '5']);
  });

  it('ends an idle child', async () => {
    const input = { generate: { interval: '1h', mapping: 'root = 1' } };
    expect(await workspace().run({ input: { read_until: { input, idle_timeout: '200ms' } } })).toMatchObject({
      code: 0,
      lines: ['1'],
    });
  });
});

describe('broker', () => {
  it.each(['fan_out', 'fan_out_sequential'])(
    '%s gives a healthy child no repeat while another is down',
    async (pattern) => {
      const folder = workspace();
      mkdirSync(folder.path('b'));
      const running = folder.start({
        input: numbers(50),
        output: { broker: { pattern, outputs: [file('a'), file('b')] } },
      });
      await eventually(() => expect(running.log()).toContain('EISDIR'));
      rmSync(folder.path('b'), { recursive: true });
      expect((await running.exited).code).toBe(0);
      expect([folder.lines('a'), folder.lines('b')]).toEqual([upTo(50), upTo(50)]);
    },
  );

  it('retries a refusal at that child alone', async () => {
    const folder = workspace();
    const fussy = when('if this == 2 { counter() < 3 } else { false }', { reject: 'not yet' }, file('b'));
    await folder.run({ input: numbers(3, 3), output: { broker: { outputs: [file('a'), fussy] } } });
    expect([folder.lines('a'), folder.lines('b')]).toEqual([upTo(3), ['1', '3', '2']]);
  });

  it.each(['round_robin', 'greedy'])('%s shares batches out', async (pattern) => {
    const folder = workspace();
    await folder.run({ input: numbers(4), output: { broker: { pattern, outputs: [file('a'), file('b')] } } });
    expect([...folder.lines('a'), ...folder.lines('b')].sort()).toEqual(upTo(4));
    expect(folder.lines('a')).not.toEqual([]);
    expect(folder.lines('b')).not.toEqual([]);
  });
});

describe('failures at an output', () => {
  const explain = { processors: [{ mapping: 'root = "%v: %v".format(this, @fallback_error)' }] };

  it('passes only the failed messages to a fallback, as the fallback received them', async () => {
    const folder = workspace();
    const first = {
      ...when('this == 20', { reject: 'no ${! this }' }, file('a')),
      processors: [{ mapping: 'root = this * 10' }],
    };
    await folder.run({ input: numbers(3, 3), output: { fallback: [first, file('b', explain)] } });
    expect([folder.lines('a'), folder.lines('b')]).toEqual([['10', '30'], ['2: no 20']]);
  });

  it('passes on every message of an archive that failed', async () => {
    const { lines } = await workspace().run({
      input: numbers(3, 3),
      output: { fallback: [{ reject: 'no', ...joined }, { stdout: {} }] },
    });
    expect(lines).toEqual(upTo(3));
  });

  it('falls back during an outage, after the retries that were asked for', async () => {
    const retry = { max_retries: 2, backoff: { initial_interval: '1ms' }, output: file('.') };
    const { lines } = await workspace().run({
      input: numbers(1),
      output: { fallback: [{ retry }, { stdout: {}, ...explain }] },
    });
    expect(lines).toEqual([expect.stringMatching(/^1: EISDIR/)]);
  });

  it('replays only the nacked message', async () => {
    const output = when('if this == 2 { counter() < 4 } else { false }', { reject: 'not yet' }, { stdout: {} });
    expect(await workspace().run({ input: numbers(3, 3), output })).toMatchObject({ code: 0, lines: ['1', '3', '2'] });
  });

  it('narrows a write to the message that JSON cannot hold', async () => {
    const folder = workspace();
    const pipeline = { processors: [{ mapping: 'root.n = if this == 3 { "NaN".number() } else { this }' }] };
    await folder.run({
      input: numbers(5),
      pipeline,
      output: { fallback: [{ reject_errored: file('a') }, { drop: {} }] },
    });
    expect(folder.lines('a')).toEqual(['{"n":1}', '{"n":2}', '{"n":4}', '{"n":5}']);
  });

  it('refuses a message that no strict case takes', async () => {
    const strict = { switch: { strict_mode: true, cases: [{ check: 'this == 1', output: { drop: {} } }] } };
    const { lines } = await workspace().run({
      input: numbers(2),
      output: { fallback: [strict, { stdout: {}, ...explain }] },
    });
    expect(lines).toEqual(['2: no switch conditions were met by message']);
  });

  it('drops on the errors that it is told to', async () => {
    const drop_on = {
      error_patterns: ['^even'],
      output: { reject: '${! if this % 2 == 0 { "even" } else { "odd" } }' },
    };
    const { lines } = await workspace().run({ input: numbers(4), output: { fallback: [{ drop_on }, { stdout: {} }] } });
    expect(lines).toEqual(['1', '3']);
  });

  it('makes a dead letter of a refusal that it does not drop', async () => {
    const { code, log } = await workspace().run({
      input: numbers(1),
      buffer: { sqlite: { path: 'buffer.db' } },
      output: { drop_on: { error_patterns: ['^other'], output: { reject: 'never' } } },
    });
    expect([code, log]).toEqual([1, expect.stringContaining('now among the dead letters: never')]);
  });

  it('drops nothing for a child that is quick enough for each message, though not for all of them', async () => {
    const output = { stdout: {}, processors: [{ sleep: { duration: '20ms' } }] };
    const { lines } = await workspace().run({
      input: numbers(120),
      output: { drop_on: { back_pressure: '2s', output } },
    });
    expect(lines).toEqual(upTo(120));
  });

  it('drops on back-pressure', async () => {
    const output = { drop_on: { back_pressure: '50ms', output: file('.') } };
    expect((await workspace().run({ input: numbers(3), output })).code).toBe(0);
  });
});

describe('error_handling', () => {
  const failing = (check: string) => ({
    processors: [{ mapping: `root = if ${check} { throw("bad") } else { this * 10 }` }, { mapping: 'root = this + 1' }],
  });

  it('reject acts on the failed message alone', async () => {
    const input = { generate: { ...numbers(3, 3).generate, auto_replay_nacks: false } };
    const { lines } = await workspace().run({
      input,
      pipeline: failing('this == 2'),
      error_handling: { strategy: 'reject' },
    });
    expect(lines).toEqual(['11', '31']);
  });

  it('retry processes it again in its place', async () => {
    const { lines } = await workspace().run({
      input: numbers(3, 3),
      pipeline: failing('this == 2 && counter() < 3'),
      error_handling: { strategy: 'retry' },
    });
    expect(lines).toEqual(['11', '21', '31']);
  });
});

describe('file', () => {
  it('ends a line that a kill cut short before it appends', async () => {
    const folder = workspace({ out: 'whole\nhal' });
    await folder.run({ input: numbers(1), output: file('out') });
    expect(folder.lines('out')).toEqual(['whole', 'hal', '1']);
  });

  it('keeps a path made from a message inside its folder', async () => {
    const folder = workspace();
    const output = { fallback: [file('out/${! content() }.txt'), { stdout: {} }] };
    const { lines } = await folder.run({ input: { stdin: {} }, output }, { stdin: 'a/b\n../escape\na/b\n' });
    expect([folder.lines('out/a/b.txt'), lines]).toEqual([['a/b', 'a/b'], ['../escape']]);
  });

  it.each([
    ['append', '123'],
    ['all-bytes', '3'],
    ['delim:--', '1--2--3--'],
  ])('writes with the codec %s', async (codec, written) => {
    const folder = workspace();
    await folder.run({ input: numbers(3), output: { file: { path: 'out', codec } } });
    expect(folder.read('out')).toBe(written);
  });
});
