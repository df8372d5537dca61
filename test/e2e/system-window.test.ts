import { expect, test } from 'vitest';
import { eventually, workspace } from '../support/tiffin.ts';

const summarise = [
  { archive: { format: 'lines' } },
  { mapping: 'root = [@window_end_timestamp, content().string().split("\\n")]' },
];
const windowed = (fields, output = { stdout: {} }) => ({
  buffer: { system_window: fields },
  pipeline: { processors: summarise },
  output,
});
const byContent = { timestamp_mapping: 'root = content().string()' };

test('a window is sent when the clock passes its end, while the input stays open', async () => {
  const running = workspace().start(windowed({ size: '50ms' }));
  running.child.stdin.write('a\nb\n');
  await eventually(() => expect(running.lines()).toHaveLength(1));
  const [end, members] = JSON.parse(running.lines()[0]);
  expect(members).toEqual(['a', 'b']);
  expect(Date.parse(end) % 50).toBe(0);
  expect(Date.parse(end)).toBeLessThanOrEqual(Date.now());
});

test('sliding windows by event time overlap, and are all sent when the input ends', async () => {
  const [first, second] = ['2999-01-01T00:20:00Z', '2999-01-01T01:45:00+01:00'];
  const config = windowed({ ...byContent, size: '1h', slide: '30m', offset: '-15m' });
  const { code, lines } = await workspace().run(config, { stdin: `${first}\n2999-01-01T00:45:01Z\n${second}\n` });
  expect(code).toBe(0);
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    ['2999-01-01T00:45:00Z', [first, second]],
    ['2999-01-01T01:15:00Z', [first, '2999-01-01T00:45:01Z', second]],
    ['2999-01-01T01:45:00Z', ['2999-01-01T00:45:01Z']],
  ]);
});

test('a late message is dropped with a warning, and one with no time is flagged', async () => {
  const recent = `${Math.floor(Date.now() / 1000) - 600}`;
  const config = {
    buffer: { system_window: { ...byContent, size: '1s', allowed_lateness: '1h' } },
    pipeline: { processors: [{ mapping: 'root = "%s %v".format(content(), errored())' }] },
  };
  const { lines, stderr } = await workspace().run(config, { stdin: `1000\nsoon\n${recent}000\n${recent}\n` });
  expect(lines).toEqual(['soon true', `${recent}000 true`, `${recent} false`]);
  expect(stderr).toContain('its window had closed');
  expect(stderr).toContain('a number counts seconds');
});

test('a window that fails is offered again whole', async () => {
  const cases = [{ check: 'count("tries") < 3', output: { reject: 'not yet' } }, { output: { stdout: {} } }];
  const { lines } = await workspace().run(windowed({ size: '1000h' }, { switch: { cases } }), { stdin: 'a\nb\n' });
  expect(lines.map((line) => JSON.parse(line)[1])).toEqual([['a', 'b']]);
});

test('a signal sends the open window', async () => {
  const input = { stdin: {}, processors: [{ log: { message: 'read it' } }] };
  const running = workspace().start({ input, ...windowed({ size: '1000h' }) });
  running.child.stdin.write('a\n');
  await eventually(() => expect(running.log()).toContain('read it'));
  const { code, lines } = await running.stop();
  expect([code, JSON.parse(lines[0])[1]]).toEqual([0, ['a']]);
});

test('a full buffer holds the input back, and loses nothing', async () => {
  const input = { generate: { count: 5000, interval: '', mapping: 'root = counter()' } };
  const { lines } = await workspace().run({ input, ...windowed({ size: '20ms', limit: 1000 }) });
  expect(lines.length).toBeGreaterThan(1);
  expect(lines.flatMap((line) => JSON.parse(line)[1])).toEqual(Array.from({ length: 5000 }, (_, n) => `${n + 1}`));
});
