/** Drives the page in a real browser. With SCREENSHOTS set to a folder, it leaves a picture of each step there. */
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { bufferSpace, range } from '../support/buffer.ts';
import { startWatched, watching } from '../support/running.ts';
import { startMosquitto } from '../support/servers/mosquitto.ts';
import { startPostgres } from '../support/servers/postgres.ts';
import { HOST } from '../support/servers/process.ts';
import { eventually, freePort } from '../support/tiffin.ts';

const SIZES = { desktop: { width: 1100, height: 760 }, phone: { width: 360, height: 700 } };
const LONG_NAME = 'north_hall_line_seven_tempering_oven_exhaust_temperature';

/** The page on a desktop and on a phone. */
async function open(origin: string) {
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath });
  onTestFinished(() => browser.close());
  const [desktop, phone] = await Promise.all(Object.values(SIZES).map((viewport) => browser.newPage({ viewport })));
  const pages = { desktop: desktop!, phone: phone! };
  const strays: string[] = [];
  for (const page of Object.values(pages)) {
    page.on('request', (request) => request.url().startsWith(origin) || strays.push(request.url()));
    page.on('pageerror', (error) => strays.push(error.message));
    await page.goto(origin);
  }

  async function shows(step: string, verdict: RegExp, text: RegExp) {
    for (const [size, page] of Object.entries(pages)) {
      await eventually(async () => {
        expect(await page.innerText('#verdict')).toMatch(verdict);
        expect(await page.innerText('main')).toMatch(text);
      }, 60_000);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(SIZES[size].width);
      expect([strays, await page.innerText('main')]).toEqual([[], expect.not.stringContaining('private')]);
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/${step}-${size}.png`, fullPage: !step.includes('frozen') });
    }
  }
  return { ...pages, shows };
}

it('follows outages of PostgreSQL and Mosquitto, a dead letter, and a Tiffin that freezes and stops', async () => {
  const [postgres, mosquitto] = await Promise.all([startPostgres(), startMosquitto()]);
  onTestFinished(postgres.remove);
  onTestFinished(mosquitto.remove);
  await postgres.run('CREATE TABLE readings (id int, celsius real)');
  const space = bufferSpace(
    Object.fromEntries(range(30).map((oven) => [`logs/oven-${oven}.csv`, 'id,celsius\n1,20.5\n'])),
  );
  utimesSync(space.path('logs/oven-17.csv'), new Date(), new Date(Date.now() - 7_200_000));
  const sql_insert = {
    driver: 'postgres',
    dsn: postgres.dsn,
    table: 'readings',
    columns: ['id', 'celsius'],
    args_mapping: 'root = [this.id, this.celsius]',
  };
  const outputs = [{ label: 'historian', sql_insert }, { mqtt: { urls: [mosquitto.url], topic: 'readings' } }];
  const input = { label: 'plant', csv_tail: { paths: ['logs/*.csv'] } };
  const pipeline = { processors: [{ label: 'tidy', mapping: 'root = this' }] };
  const tiffin = await startWatched(
    { input, buffer: { sqlite: { path: 'buffer.db' } }, pipeline, output: { broker: { outputs } } },
    space,
  );
  const append = (rows: string) => appendFileSync(space.path('logs/oven-1.csv'), rows);
  const { desktop, phone, shows } = await open(tiffin.origin);
  await shows('healthy', /^Healthy$/, /quietest first\s+logs\/oven-17.csv\s+2 h ago[^]*25 more[^]*rows delivered\s+30/);

  await desktop.click('summary');
  await desktop.dblclick('b:text("historian")');
  // No row is on its way, so only the check of an idle output can notice.
  await postgres.stop();
  await shows('idle', /^Failing$/, new RegExp(`historian: connection refused[^]*nc -vz ${HOST} ${postgres.port}`));
  expect(await desktop.evaluate(() => [String(getSelection()), document.querySelector('details')!.open])).toEqual([
    'historian',
    true,
  ]);
  await desktop.click('summary');
  for (const _ of range(8)) await sleep(500, append('2,21\n'.repeat(90)));
  await shows('outage', /^Failing$/, /rows waiting\s+720/);
  await postgres.start();
  await shows('recovered', /^Healthy$/, /rows waiting\s+0[^]*rows delivered\s+750\s+.* ended [^]*at most 720/);

  await mosquitto.stop();
  append('3,22\n');
  await shows('broker', /^Failing$/, /mqtt: connection refused/);
  await mosquitto.start();
  append('4,private\n5,23\n');
  await shows('dead-letter', /^Degraded$/, /dead letters[^]*the last from historian[^]*tiffin buffer dead list \//);

  await phone.evaluate(() => scrollTo(0, 700));
  tiffin.child.kill('SIGSTOP');
  await shows('frozen', /^Not answering for \d+ s$/, /historian/);
  expect((await phone.locator('#verdict').boundingBox())!.y).toBeLessThan(100);
  expect(await phone.innerText('main')).not.toMatch(/\d\/s|working/);
  tiffin.child.kill('SIGCONT');
  await shows('thawed', /^Degraded$/, /working/);
  await tiffin.stop();
  await shows('stopped', /^Not answering/, /historian/);
});

it('names a stream that has crashed, and shows long names and markup as text', async () => {
  const port = await freePort();
  const input = { label: '<img src=x>', generate: { interval: '100ms', mapping: 'root = "private"' } };
  const space = bufferSpace({
    [`s/${LONG_NAME}.yaml`]: stringify({ input, output: { label: LONG_NAME, file: { path: `${LONG_NAME}/<b>.txt` } } }),
    's/west.yaml': stringify({ input, buffer: { sqlite: { path: 'buffer.db' } }, output: { drop: {} } }),
  });
  mkdirSync(space.path('buffer.db'));
  const tiffin = await watching(space.command(['-s', `http.address=${HOST}:${port}`, 'streams', 's']), port);
  const { shows } = await open(tiffin.origin);
  await shows('crashed', /^Failing$/, /west: crashed[^]*kill -HUP \d+[^]*<img src=x>[^]*<b>.txt[^]*stopped/);
});
