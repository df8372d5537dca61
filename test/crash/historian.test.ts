import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { DatabaseSync } from 'node:sqlite';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, linesOf, workspace } from '../support/tiffin.ts';

const CONFIG = readFileSync(new URL('../../config-examples/historian.yaml', import.meta.url), 'utf8');
const KILLS = Number(process.env.KILLS ?? 5);

const inParis = (ms: number) => new Date(ms).toLocaleString('sv', { timeZone: 'Europe/Paris' });

test.each(['delete', 'wal'])('the historian job loses no row to kills, in journal mode %s', async (mode) => {
  const space = workspace();
  const database = new DatabaseSync(space.path('historian.db'), { timeout: 30_000 });
  database.exec(`PRAGMA journal_mode = ${mode}; PRAGMA synchronous = OFF;
    CREATE TABLE temperatures (name TEXT, value INTEGER, ts TEXT); CREATE INDEX by_time ON temperatures (ts)`);
  const insert = database.prepare("INSERT INTO temperatures VALUES ('oven; 1', ?, ?)");
  let written = 0;
  function write(count: number, ms: number) {
    const time = inParis(ms);
    database.exec('BEGIN IMMEDIATE');
    for (let row = 0; row < count; row++) insert.run(++written, time);
    database.exec('COMMIT');
  }
  write(5000, Date.now() - 2.5 * 3_600_000);
  // Every other write is dated a few seconds back, behind the cursor.
  const writer = setInterval(() => write(5, Date.now() - (written % 2) * 5000), 20);
  onTestFinished(() => {
    clearInterval(writer);
    database.close();
  });

  const files = () =>
    (existsSync(space.path('out')) ? readdirSync(space.path('out')) : []).filter((name) => name[0] !== '.');
  const start = () => space.start(CONFIG, { env: { POLL_INTERVAL: '50ms' } });
  for (const delay of await fc.sample(fc.nat(300), { numRuns: KILLS, seed: 5 })) {
    const before = files().length;
    const job = start();
    await eventually(() => expect(files().length, job.log()).toBeGreaterThan(before));
    await sleep(delay);
    await job.stop('SIGKILL');
  }
  clearInterval(writer);

  function values() {
    const rows = files().flatMap((name) => {
      expect(name).toMatch(/^historian-temperatures-\d{4}(_\d\d){5}_\d{3}(_\d+)?\.csv\.gz$/);
      const [header, ...lines] = linesOf(
        gunzipSync(readFileSync(space.path(`out/${name}`)))
          .toString()
          .replaceAll('\r', ''),
      );
      expect(header).toBe('name;value;ts');
      return lines;
    });
    return new Set(rows.map((row) => Number(/^"oven; 1";(\d+);\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.000$/.exec(row)![1])));
  }
  const last = start();
  await eventually(() => expect(values().size).toBe(written));
  await last.stop();
  expect(database.prepare('PRAGMA integrity_check').get()).toEqual({ integrity_check: 'ok' });
});
