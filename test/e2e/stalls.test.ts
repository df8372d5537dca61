/** Where two parts that each wait for the other meet. Every job here must end by itself. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { BINARY, eventually, freePort, scrape, workspace } from '../support/tiffin.ts';

const made = (count: number, mapping = 'root = counter()', interval = '') => ({
  generate: { count, interval, mapping },
});
const inHundreds = { broker: { outputs: [{ file: { path: 'out' } }], batching: { count: 100 } } };

describe('a batch that only a count would flush', () => {
  const rows = (name: string) => ({ label: name, csv_tail: { paths: [`${name}.csv`], follow: false } });
  const large = 'root = "x".repeat(5000000)';
  const refusingOnce = { check: 'counter() == 1', output: { reject: 'not yet' } };

  it.each([
    ['an input waits for its first position', { input: { sequence: { inputs: [rows('a'), rows('b')] } } }, 2],
    ['the memory buffer is full', { input: made(2, large), buffer: { memory: { limit: '1MB' } } }, 2],
    [
      'the sqlite buffer is full',
      { input: made(3, 'root = "x".repeat(600000)', '100ms'), buffer: { sqlite: { path: 'b.db', max_size: '1MB' } } },
      3,
    ],
    [
      'a large message is being replayed',
      {
        input: made(3, large, '400ms'),
        pipeline: { processors: [{ mapping: 'root = 1' }] },
        output: { switch: { cases: [refusingOnce, { output: inHundreds }] } },
      },
      3,
    ],
  ])('goes out when %s', async (_, config, lines) => {
    const folder = workspace({ 'a.csv': 'id,v\n1,a\n', 'b.csv': 'id,v\n2,b\n' });
    expect((await folder.run({ output: inHundreds, ...config })).code).toBe(0);
    expect(folder.lines('out')).toHaveLength(lines);
  });

  it('still waits for a slow input', async () => {
    const batching = { count: 2, processors: [{ archive: { format: 'json_array' } }] };
    const output = { broker: { outputs: [{ stdout: {} }], batching } };
    expect((await workspace().run({ input: made(2, undefined, '1200ms'), output })).lines).toEqual(['[1,2]']);
  });
});

describe('standard output', () => {
  it('ends the program at once when its reader has gone', async () => {
    const running = workspace().start({ input: made(0), shutdown_timeout: '1h' });
    running.child.stdout.destroy();
    expect(await running.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('closed by its reader') });
  });

  it.each([
    ['data', { output: { stdout: {} } }],
    ['logs', { pipeline: { processors: [{ log: { message: 'x'.repeat(1000) } }] }, output: { drop: {} } }],
  ])('keeps neither the HTTP port nor a signal waiting when it is full of %s', async (_, config) => {
    const port = await freePort();
    const whole = { http: { address: `127.0.0.1:${port}` }, input: made(0), shutdown_timeout: '200ms', ...config };
    const { folder } = workspace({ 'a.yaml': stringify(whole) });
    const child = spawn(process.execPath, [BINARY, 'run', 'a.yaml'], { cwd: folder });
    onTestFinished(() => void child.kill('SIGKILL'));
    await eventually(async () => expect(await scrape(port, 'input_received')).toBeGreaterThan(20_000));
    child.kill();
    expect((await once(child, 'exit'))[1]).toBeNull();
  });

  it('does not count a write to a file that was cut short', () => {
    const output = { fallback: [{ stdout: {} }, { drop: {}, processors: [{ log: { message: 'fell back' } }] }] };
    const config = { http: { enabled: false }, input: made(1, 'root = "x".repeat(5000)'), output };
    const { folder } = workspace({ 'a.yaml': stringify(config) });
    const command = `ulimit -f 1; "${process.execPath}" "${BINARY}" run a.yaml > out`;
    expect(spawnSync('sh', ['-c', command], { cwd: folder, encoding: 'utf8' }).stderr).toContain('fell back');
  });
});
