/**
 * Records every write and sync of a real run, beside what was acknowledged and delivered. Then builds what the disk
 * could hold after a power cut at many points of that record, and opens it.
 */
import { once } from 'node:events';
import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { OpenFile } from '../../internal/store/file/open.ts';
import { defaultSettings } from '../../internal/store/protocol.ts';
import { Records } from '../../internal/store/record.ts';
import { bufferSpace, range, seededRandom } from '../support/buffer.ts';
import { eventually, freePort } from '../support/tiffin.ts';

const CUTS = Number(process.env.TIFFIN_POWER_CUTS ?? 30);
const MESSAGES = 240;
const SECTOR = 512;
const RECORDER = fileURLToPath(new URL('../support/record-disk.cjs', import.meta.url));

interface Event {
  file?: string;
  at?: number;
  bytes?: Buffer;
  size?: number;
  sync?: string;
  create?: string;
  unlink?: string;
  syncFolder?: true;
  acked?: number;
  delivered?: number;
}

/** The output is down for the first half, so the file grows, is checkpointed, drains and shrinks. */
async function record(sync: string) {
  const space = bufferSpace();
  await space.drain();
  const initial = readFileSync(space.path('buffer.db'));
  const note = (event: Event) => appendFileSync(space.path('trace'), `${JSON.stringify(event)}\n`);

  let comeBack!: () => void;
  const isBack = new Promise<void>((resolve) => (comeBack = resolve));
  const sink = createServer(async (request, response) => {
    const [body] = await Promise.all([text(request), isBack]);
    note({ delivered: JSON.parse(body).n });
    response.end();
  });
  await once(sink.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void sink.close());

  const address = `127.0.0.1:${await freePort()}`;
  const tiffin = space.start(
    {
      input: { http_server: { address, path: '/', timeout: '1m' } },
      buffer: { sqlite: { path: 'buffer.db', sync } },
      output: { http_client: { url: `http://127.0.0.1:${(sink.address() as AddressInfo).port}/`, timeout: '1m' } },
    },
    { env: { NODE_OPTIONS: `--require ${RECORDER}`, DISK_TRACE: space.path('trace') } },
  );
  await eventually(() => fetch(`http://${address}/`));
  const waiting = range(MESSAGES);
  const post = async () => {
    for (let n = waiting.shift(); n !== undefined; n = waiting.shift()) {
      const body = JSON.stringify({ n, padding: 'x'.repeat(n % 3 === 0 ? 50_000 : 300) });
      expect((await fetch(`http://${address}/`, { method: 'POST', body })).status).toBe(200);
      note({ acked: n });
      if (n === MESSAGES / 2) comeBack();
    }
  };
  await Promise.all(range(4).map(post));
  await eventually(async () => expect((await space.status()).messages).toBe(0));
  expect((await tiffin.stop()).code).toBe(0);

  const parse = (line: string): Event =>
    JSON.parse(line, (key, value) => (key === 'bytes' ? Buffer.from(value, 'base64') : value));
  const events = space.lines('trace').map(parse);
  expect(new Set(events.flatMap((event) => event.delivered ?? [])).size, tiffin.log()).toBe(MESSAGES);
  return { initial, events };
}

/** What was synced is there. Of the rest, each change may be there, be missing, or have only some of its sectors. */
function afterPowerCut(name: string, initial: Buffer, events: Event[], random: () => number) {
  const synced = events.findLastIndex((event) => event.sync === name);
  const named = events.findLastIndex((event) => event.syncFolder);
  const [created, unlinked] = [
    events.findIndex((event) => event.create === name),
    events.some((event) => event.unlink === name),
  ];
  if ((created > named || unlinked) && random() < 0.5) return undefined;

  const content = Buffer.alloc(16 << 20);
  let size = initial.copy(content);
  const survival = random();
  events.forEach((event, index) => {
    if (event.file !== name || (index > synced && random() > survival)) return;
    if (event.bytes === undefined) return void content.fill(0, (size = event.size!));
    const [start, end] = [event.at!, event.at! + event.bytes.length];
    size = Math.max(size, end);
    if (index < synced || random() < 0.7) return void event.bytes.copy(content, start);
    for (let sector = start - (start % SECTOR); sector < end; sector += SECTOR) {
      const from = Math.max(sector, start);
      if (random() < 0.5) event.bytes.copy(content, from, from - start, sector + SECTOR - start);
    }
  });
  return content.subarray(0, size);
}

/** For each cut, the messages that were acknowledged and are now neither delivered nor stored. */
async function lossesAt(cuts: number, sync: string) {
  const { initial, events } = await record(sync);
  const random = seededRandom(6);
  expect(events.filter((event) => event.create)).toEqual([{ create: 'buffer.db-wal' }]);
  expect(events.filter((event) => event.sync === 'buffer.db').length).toBeGreaterThan(1);
  const points = (test: (event: Event) => unknown) => events.flatMap((event, index) => (test(event) ? index + 1 : []));
  // Right after an ack, within a checkpoint, and anywhere.
  const kinds = [points((event) => event.acked), points((event) => event.file === 'buffer.db'), points(() => true)];

  const space = bufferSpace();
  const records = new Records();
  const losses: number[] = [];
  for (let cut = 0; cut < cuts; cut++) {
    const choices = kinds[cut % kinds.length]!;
    const before = events.slice(0, choices[Math.floor(random() * choices.length)]);
    space.write('buffer.db', afterPowerCut('buffer.db', initial, before, random)!);
    const log = afterPowerCut('buffer.db-wal', Buffer.alloc(0), before, random);
    if (log) space.write('buffer.db-wal', log);
    else rmSync(space.path('buffer.db-wal'), { force: true });

    const file = await OpenFile.open({ ...defaultSettings(space.path('buffer.db')), sync: 'normal' }, () => {});
    const { connection, queue, totals } = file.tables;
    expect(connection.pragma('integrity_check')).toBe('ok');
    const { bytes, pages, damaged } = queue.read(0, totals.nextId, 8 << 20);
    const stored = pages.flatMap((page) => records.readPage(Buffer.from(bytes.subarray(...page.record))).batches);
    expect([damaged, stored.length]).toEqual([[], totals.messages]);
    file.close();

    const safe = new Set([
      ...stored.map(([message]) => (message!.value as { n: number }).n),
      ...before.map((event) => event.delivered),
    ]);
    losses.push(...before.flatMap(({ acked }) => (acked === undefined || safe.has(acked) ? [] : acked)));
  }
  return losses;
}

test('a power cut loses nothing that was acknowledged', { timeout: 120_000 + CUTS * 2000 }, async () => {
  expect(await lossesAt(CUTS, 'full')).toEqual([]);
});

test('with sync: normal, it loses acknowledged messages but leaves the file intact', async () => {
  expect(await lossesAt(15, 'normal')).not.toEqual([]);
});
