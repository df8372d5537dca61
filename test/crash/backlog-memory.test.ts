import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bufferSpace, numbered, OPEN_INPUT } from '../support/buffer.ts';
import { eventually, freePort, scrape } from '../support/tiffin.ts';

const ROWS = 1_000_000;

test('a backlog of a million rows fills and drains in flat memory', async () => {
  const space = bufferSpace();
  const port = await freePort();

  /** Peak memory, in MB, once the backlog has come to `messages`. */
  async function peakUntil(messages: number, config: object) {
    const tiffin = space.start(
      { http: { address: `127.0.0.1:${port}` }, buffer: { sqlite: { path: 'buffer.db' } }, ...config },
      // With its default limit, V8 lets garbage pile up for as long as it likes.
      { env: { NODE_OPTIONS: '--max-old-space-size=80' } },
    );
    await eventually(async () => {
      const moved = await scrape(port, messages === 0 ? 'output_sent' : 'buffer_received');
      expect([moved, await scrape(port, 'buffer_backlog_messages')], tiffin.log()).toEqual([ROWS, messages]);
    }, 170_000);
    const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${tiffin.child.pid}/status`, 'utf8'))![1];
    await tiffin.stop('SIGKILL');
    return Number(peak) / 1024;
  }

  const input = numbered(ROWS, 300, { batch_size: 100 });
  expect(await peakUntil(ROWS, { input, output: { file: { path: '.' } } })).toBeLessThan(250);
  expect((await space.status()).bytes).toBeGreaterThan(300e6);
  expect(await peakUntil(0, { input: OPEN_INPUT, output: { drop: {} } })).toBeLessThan(250);
});
