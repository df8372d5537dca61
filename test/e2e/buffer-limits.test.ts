import { describe, expect, test } from 'vitest';
import { bufferSpace, numbered, range, TO_FILE } from '../support/buffer.ts';
import { eventually, freePort, scrape } from '../support/tiffin.ts';

async function limited(sqlite: object, config: object, space = bufferSpace()) {
  const port = await freePort();
  const tiffin = space.start({
    http: { address: `127.0.0.1:${port}` },
    buffer: { sqlite: { path: 'buffer.db', ...sqlite } },
    output: TO_FILE,
    ...config,
  });
  return { space, tiffin, metric: (name: string) => scrape(port, name) };
}

function broken() {
  const space = bufferSpace();
  space.breakOutput();
  return space;
}

describe('at max_size', () => {
  test('the input waits, and nothing is lost', async () => {
    const { space, tiffin, metric } = await limited({ max_size: '2MB' }, { input: numbered(20_000, 400) }, broken());
    await eventually(async () => expect(await metric('buffer_full')).toBe(1));
    expect(tiffin.log()).toContain('has reached its max_size of 2 MB');
    const status = await space.status();
    expect(status).toMatchObject({ full: 'max_size', max_size: 2e6, seconds_until_full: 0 });
    expect(status.file_bytes).toBeLessThan(2.8e6);

    space.restoreOutput();
    expect((await tiffin.exited).code).toBe(0);
    expect(space.delivered()).toEqual(range(20_000));
  });

  test('a signal still stops it, and a source with a position loses nothing', async () => {
    const space = broken();
    space.write(
      'in.csv',
      `n,padding\n${range(20_000)
        .map((n) => `${n},${'x'.repeat(300)}\n`)
        .join('')}`,
    );
    const config = { input: { csv_tail: { paths: ['in.csv'], follow: false } }, shutdown_timeout: '10m' };
    const { tiffin } = await limited({ max_size: '1MB' }, config, space);
    await eventually(() => expect(tiffin.log()).toContain('Input is paused'));
    expect((await tiffin.stop()).code).toBe(0);
    space.restoreOutput();
    expect((await (await limited({}, config, space)).tiffin.exited).code).toBe(0);
    expect(space.delivered().map(Number)).toEqual(range(20_000));
  });

  test('drop_oldest keeps the newest, and counts and logs the rest', async () => {
    const sqlite = { max_size: '2MB', when_full: 'drop_oldest' };
    const { space, tiffin, metric } = await limited(sqlite, { input: numbered(20_000, 400) }, broken());
    const accounted = async () => (await metric('buffer_dropped'))! + (await metric('buffer_backlog_messages'))!;
    await eventually(async () => expect(await accounted()).toBe(20_000));
    const { messages, bytes } = await space.status();
    expect(bytes).toBeGreaterThan(1.2e6);
    expect(bytes).toBeLessThan(2e6);

    space.restoreOutput();
    expect((await tiffin.exited).log).toContain('oldest messages were dropped');
    const delivered = space.delivered();
    expect(delivered.slice(-messages)).toEqual(range(messages, 20_001 - messages));
    expect(delivered).toEqual([...new Set(delivered)].toSorted((a, b) => a - b));
  });

  test.each(['block', 'drop_oldest'])(
    'dead letters stop the input until they are deleted, under %s',
    async (when_full) => {
      const config = { input: { stdin: {} }, output: { reject: 'never' } };
      const { space, tiffin, metric } = await limited({ max_size: '200kB', when_full }, config);
      tiffin.child.stdin.write(`${'x'.repeat(300_000)}\n`);
      await eventually(() =>
        expect(tiffin.log()).toContain(`tiffin buffer dead delete ${space.path('buffer.db')} --all`),
      );
      tiffin.child.stdin.end('waits\n');
      await eventually(async () => expect(await metric('buffer_received')).toBe(2));
      expect(await space.status()).toMatchObject({ full: 'dead_letters', dead_letters: 1, messages: 0, dropped: 0 });

      expect(await space.json('dead', 'delete', 'buffer.db', '--all', '--yes')).toEqual([{ deleted: 1 }]);
      expect((await tiffin.exited).code).toBe(1);
      expect(await space.json('dead', 'show', 'buffer.db')).toMatchObject([{ id: 2, batch: [{ payload: 'waits' }] }]);
    },
  );
});
