import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { request } from 'undici';
import { expect, test } from 'vitest';
import { untilListening } from '../support/http.ts';
import { freePort, workspace } from '../support/tiffin.ts';

const NOTE = 'two\nlines, "quoted" '.repeat(50);

test('kills lose no acknowledged row, repeat none, and never show half a file', async () => {
  const work = workspace();
  const port = await freePort();
  const output = (name: string, more: object) => ({
    csv_file: { path: `out/${name}-\${! this.id % 2 }.csv`, ...more },
  });
  const config = {
    input: { http_server: { address: `127.0.0.1:${port}`, timeout: '1m' } },
    output: {
      broker: {
        outputs: [
          output('plain', { rotate: { count: 7 } }),
          output('packed', { rotate: { count: 11 }, compression: 'gzip' }),
          output('slow', {}),
        ],
      },
    },
  };
  const acknowledged: number[] = [];
  let sent = 0;

  function publishedIds(prefix: string) {
    return readdirSync(work.path('out'))
      .filter((name) => name.startsWith(prefix))
      .flatMap((name) => {
        const bytes = readFileSync(work.path(`out/${name}`));
        const rows = parse(name.endsWith('.gz') ? gunzipSync(bytes) : bytes, { columns: true });
        expect(rows.length).toBeGreaterThan(0);
        expect(rows.filter(({ note }) => note !== NOTE)).toEqual([]);
        return rows.map(({ id }) => Number(id));
      });
  }

  for (const acks of [5, 90, 33, 1, 64, 120]) {
    const run = work.start(config);
    await untilListening(port);
    const target = acknowledged.length + acks;
    async function client() {
      for (;;) {
        const id = sent++;
        const { statusCode, body } = await request(`http://127.0.0.1:${port}/post`, {
          method: 'POST',
          body: JSON.stringify({ id, note: NOTE }),
        });
        if (statusCode === 200) acknowledged.push(id);
        if (acknowledged.length >= target) setTimeout(() => run.child.kill('SIGKILL'), acks % 7);
        await body.dump();
      }
    }
    await Promise.allSettled(Array.from({ length: 8 }, client));
    await run.exited;
    publishedIds('p');
  }

  expect((await work.run({ ...config, input: { stdin: {} } }, { stdin: '' })).code).toBe(0);
  expect(acknowledged.length).toBeGreaterThan(300);
  for (const prefix of ['plain', 'packed', 'slow']) {
    const ids = publishedIds(prefix);
    expect(acknowledged.filter((id) => !ids.includes(id))).toEqual([]);
    expect(new Set(ids).size).toBe(ids.length);
  }
  expect(readdirSync(work.path('out')).filter((name) => name.startsWith('.'))).toEqual([]);
});
