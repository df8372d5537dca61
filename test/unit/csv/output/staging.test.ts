import { appendFileSync, linkSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Staging } from '../../../../internal/connectors/file/csv-output/staging.ts';
import { workspace } from '../../../support/tiffin.ts';

const SYNCED = 'a,b\n1,"x\ny"\n';

/** A run that synced one row and died. */
async function deadRun(name: string) {
  const work = workspace();
  const staging = new Staging(work.folder);
  await staging.open();
  const file = staging.plan(work.path(name), name.endsWith('.gz'));
  await staging.write(file, Buffer.from(SYNCED), 0);
  await staging.close();
  async function recover() {
    const next = new Staging(work.folder);
    await next.open();
    await next.close();
    return readdirSync(work.folder);
  }
  return { work, recover, hidden: `.tiffin-${file.id}` };
}

test.each(['', '2,', '2,"x\n', '2,"x""\ny', '\0\0\0\0,z\n3,z\n'])('cuts off the torn end %j', async (torn) => {
  const { work, recover, hidden } = await deadRun('f.csv');
  appendFileSync(work.path(`${hidden}.rows`), torn);
  expect(await recover()).toEqual(['f.csv']);
  expect(work.read('f.csv')).toBe(SYNCED);
});

test('compresses again what was half compressed', async () => {
  const { work, recover, hidden } = await deadRun('f.csv.gz');
  work.write(`${hidden}.gzip`, gzipSync(SYNCED).subarray(0, 12));
  expect(await recover()).toEqual(['f.csv.gz']);
  expect(String(gunzipSync(readFileSync(work.path('f.csv.gz'))))).toBe(SYNCED);
});

test('does not publish twice, and does not take a backup for a publication', async () => {
  const published = await deadRun('f.csv');
  linkSync(published.work.path(`${published.hidden}.rows`), published.work.path('f.csv'));
  expect(await published.recover()).toEqual(['f.csv']);

  const backedUp = await deadRun('f.csv');
  linkSync(backedUp.work.path(`${backedUp.hidden}.rows`), workspace().path('backup'));
  expect(await backedUp.recover()).toEqual(['f.csv']);
});

test.each([
  ['rows', 'a,b\n1,'],
  ['json', '{"pa'],
])('makes no file when the %s file was never whole', async (ending, content) => {
  const { work, recover, hidden } = await deadRun('f.csv');
  work.write(`${hidden}.${ending}`, content);
  if (ending === 'json') rmSync(work.path(`${hidden}.rows`));
  expect(await recover()).toEqual([]);
});
