import { once } from 'node:events';
import { appendFileSync, copyFileSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bentoRow, writeBentoBuffer } from '../support/bento-buffer.ts';
import { bufferSpace, expectIntact, NO_INPUT, range, seededRandom, TO_FILE } from '../support/buffer.ts';

/** TIFFIN_KILLS=200 is the long run. */
const KILLS = Number(process.env.TIFFIN_KILLS ?? 8);
const soon = (check: () => boolean) => vi.waitUntil(check, { timeout: 60_000, interval: 2 });

test(
  'through kills and a failing output, each row enters the buffer once and is delivered',
  { timeout: 60_000 + KILLS * 15_000 },
  async () => {
    const random = seededRandom(Number(process.env.TIFFIN_SEED ?? 1));
    const space = bufferSpace({ 'in.csv': 'n,text\n' });

    // Each row is stamped on its way into the buffer, so one that entered twice arrives with two stamps.
    const stamps = new Map<number, Set<string>>();
    let [requests, failing] = [0, true];
    const server = createServer(async (request, response) => {
      const rows = await text(request).then(JSON.parse, () => []);
      requests++;
      const fate = failing ? random() : 1;
      if (fate < 0.1) return response.writeHead(503).end();
      if (fate < 0.15) return request.socket.destroy();
      for (const { n, stamp } of rows) stamps.set(Number(n), (stamps.get(Number(n)) ?? new Set()).add(stamp));
      response.end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());

    // The writer's appends end anywhere, also in the middle of a row.
    let [written, unwritten] = [0, ''];
    const writer = setInterval(() => {
      for (let count = random() * 20; count > 0; count--) unwritten += `${++written},"line one\nline two"\n`;
      const cut = unwritten.length - Math.floor(random() * 20);
      appendFileSync(space.path('in.csv'), unwritten.slice(0, cut));
      unwritten = unwritten.slice(cut);
    }, 5);
    onTestFinished(() => clearInterval(writer));

    const config = (life: number, follow: boolean) => ({
      input: { label: 'plant', csv_tail: { paths: ['in.csv'], poll_interval: '5ms', follow } },
      buffer: {
        sqlite: { path: 'buffer.db', pre_processors: [{ mutation: `root.stamp = "${life}-%d".format(counter())` }] },
      },
      output: {
        http_client: {
          url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
          retries: 0,
          batching: { count: 200, period: '5ms', processors: [{ archive: { format: 'json_array' } }] },
        },
      },
    });
    for (let life = 0; life < KILLS; life++) {
      const before = requests;
      const tiffin = space.start(config(life, true));
      // Some kills land while it starts, and the rest while it works.
      if (life % 4 !== 0) await soon(() => requests > before);
      await sleep(random() * 400);
      expect((await tiffin.stop('SIGKILL')).code, tiffin.log()).toBeNull();
    }

    clearInterval(writer);
    appendFileSync(space.path('in.csv'), unwritten);
    failing = false;
    expect((await space.run(config(KILLS, false))).code).toBe(0);
    expect(range(written).filter((n) => stamps.get(n)?.size !== 1)).toEqual([]);
    expect(await space.status()).toMatchObject({ messages: 0, bytes: 0, dead_letters: 0 });
    expectIntact(space.path('buffer.db'));
  },
);

test("an import of Bento's buffer that is killed midway is done again", async () => {
  const space = bufferSpace();
  writeBentoBuffer(
    space.path('original.db'),
    range(30_000).map((n) => bentoRow([[`{"n":${n}}`, { n }]])),
  );
  copyFileSync(space.path('original.db'), space.path('buffer.db'));
  space.breakOutput();
  for (const sign of ['buffer.db.draft', 'buffer.db.importing', 'buffer.db.bento']) {
    const tiffin = space.start({ input: NO_INPUT, buffer: { sqlite: { path: 'buffer.db' } }, output: TO_FILE });
    await soon(() => existsSync(space.path(sign)) || existsSync(space.path('buffer.db.bento')));
    await tiffin.stop('SIGKILL');
  }
  space.restoreOutput();
  expect((await space.drain()).code).toBe(0);
  expect(space.delivered()).toEqual(range(30_000));
  expect(readFileSync(space.path('buffer.db.bento')).equals(readFileSync(space.path('original.db')))).toBe(true);
});
