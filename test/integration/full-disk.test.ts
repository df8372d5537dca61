/** The buffer and `csv_file` on a small tmpfs. Mounting one needs root, or sudo without a password. */
import { execFileSync } from 'node:child_process';
import {
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statfsSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { bufferSpace, expectIntact, NO_INPUT, numbered, OPEN_INPUT, range, TO_FILE } from '../support/buffer.ts';
import { startReady } from '../support/running.ts';
import { eventually } from '../support/tiffin.ts';

const SIZE = 24 * 2 ** 20;
const FILLER = Buffer.alloc(SIZE);

function asRoot(...command: string[]) {
  const [program, ...args] = process.getuid!() === 0 ? command : ['sudo', '-n', ...command];
  execFileSync(program!, args);
}

function smallDisk() {
  const folder = mkdtempSync(join(tmpdir(), 'tiffin-disk-'));
  asRoot('mount', '-t', 'tmpfs', '-o', `size=${SIZE}`, 'tmpfs', folder);
  onTestFinished(() => {
    asRoot('umount', folder);
    rmSync(folder, { recursive: true });
  });
  return {
    folder,
    path: join(folder, 'buffer.db'),
    free: () => statfsSync(folder).bavail * statfsSync(folder).bsize,
    fill: () => expect(() => writeFileSync(join(folder, 'filler'), FILLER, { flag: 'a' })).toThrow('ENOSPC'),
    giveUp: (bytes: number) => truncateSync(join(folder, 'filler'), statSync(join(folder, 'filler')).size - bytes),
    clear: () => rmSync(join(folder, 'filler')),
  };
}

test('the input stops at the floor of free space, and nothing is lost', async () => {
  const [disk, space] = [smallDisk(), bufferSpace()];
  space.breakOutput();
  const tiffin = space.start({
    input: numbered(60_000, 500),
    buffer: { sqlite: { path: disk.path } },
    output: TO_FILE,
  });
  await eventually(() => expect(tiffin.log()).toContain('less free space than min_free_space'));
  expect(await space.status(disk.path)).toMatchObject({ full: 'disk', write_error: null });
  expect(disk.free()).toBeGreaterThan(SIZE / 40);

  space.restoreOutput();
  const { code, log } = await tiffin.exited;
  expect([code, log.includes(`Cannot write to ${disk.path}`)]).toEqual([0, false]);
  expect(space.delivered()).toEqual(range(60_000));
  expect(disk.free()).toBeGreaterThan(SIZE - 200_000);
});

test('at the floor, drop_oldest keeps the newest', async () => {
  const [disk, space] = [smallDisk(), bufferSpace()];
  space.breakOutput();
  const sqlite = { path: disk.path, when_full: 'drop_oldest' };
  const tiffin = space.start({ input: numbered(60_000, 500), buffer: { sqlite }, output: TO_FILE });
  await eventually(() => expect(tiffin.log()).toContain('were dropped'));
  const { messages } = await eventually(async () => {
    const status = await space.status(disk.path);
    expect(status.messages + status.dropped).toBe(60_000);
    return status;
  });
  expect(messages).toBeGreaterThan(25_000);
  space.restoreOutput();
  expect((await tiffin.exited).code).toBe(0);
  expect(space.delivered().slice(-messages)).toEqual(range(messages, 60_001 - messages));
});

test.each([
  ['once', false],
  ['and takes whatever is freed', true],
])('when something else fills the disk %s, it delivers, deletes and recovers', async (_, greedy) => {
  const [disk, space] = [smallDisk(), bufferSpace()];
  space.breakOutput();
  const tiffin = space.start({ input: { stdin: {} }, buffer: { sqlite: { path: disk.path } }, output: TO_FILE });
  const send = (numbers: number[]) =>
    tiffin.child.stdin.write(numbers.map((n) => `${JSON.stringify({ n, padding: 'x'.repeat(500) })}\n`).join(''));
  send(range(20_000));
  await eventually(() => expect(tiffin.log()).toContain('Cannot write'));
  await eventually(async () => expect((await space.status(disk.path)).messages).toBe(20_000));

  // Whether the spare's room goes to the log's last commits or to the filler is a race. A quiet store has none left.
  if (greedy) await sleep(1500);
  disk.fill();
  const filling = setInterval(() => greedy && disk.fill(), 2);
  onTestFinished(() => clearInterval(filling));
  send(range(5000, 20_001));
  await eventually(() => expect(tiffin.log()).toContain('Input is paused: the disk'));
  space.restoreOutput();
  await eventually(async () => expect((await space.status(disk.path)).messages).toBe(0));
  expect(space.delivered().length).toBeGreaterThanOrEqual(20_000);

  clearInterval(filling);
  disk.clear();
  tiffin.child.stdin.end();
  const { code, log } = await tiffin.exited;
  expect([code, log]).toEqual([0, expect.stringContaining('has room again')]);
  expect(space.delivered()).toEqual(range(25_000));
  expectIntact(disk.path);
});

test('a backlog in format 1 is taken over and delivered on a disk with almost no room', async () => {
  const [disk, space] = [smallDisk(), bufferSpace()];
  for (const end of ['', '-wal']) {
    const packed = readFileSync(new URL(`../fixtures/killed-format-1.db${end}.gz`, import.meta.url));
    writeFileSync(disk.path + end, gunzipSync(packed));
  }
  // As the process that was killed left it.
  writeFileSync(`${disk.path}.spare`, Buffer.alloc(256 * 1024));
  disk.fill();
  expect((await space.drain({ path: disk.path })).code).toBe(0);
  expect(space.delivered()).toEqual(range(40));
  expect(await space.status(disk.path)).toMatchObject({ messages: 0, dead_letters: 1 });
});

test('a damaged buffer with no room to be rebuilt says what to do, and is rebuilt once there is room', async () => {
  const [disk, space] = [smallDisk(), bufferSpace()];
  await space.backlog(1000, { input: numbered(1000, 500) });
  const damaged = readFileSync(space.path('buffer.db')).fill(0, 0, 16_384);
  writeFileSync(disk.path, damaged);
  disk.fill();
  const advice = /needs .* of room, and 0 B is free\. Make room on its disk/;
  expect(await space.drain({ path: disk.path })).toMatchObject({ code: 1, log: expect.stringMatching(advice) });
  expect(readFileSync(disk.path).equals(damaged)).toBe(true);

  disk.clear();
  expect((await space.drain({ path: disk.path })).code).toBe(0);
  expect(space.delivered()).toEqual(range(1000));
});

const toPackedCsv = (folder: string) => ({ csv_file: { path: join(folder, '@CurrentDate.csv'), compression: 'gzip' } });
const RANDOM_ROWS = { mapping: 'root.n = counter()\nroot.note = "a \\"b\\"\\n" + uuid_v4().repeat(4)' };

/** Takes the finished files away, as a collector does, and returns the numbers of their rows. */
function collect(folder: string) {
  const names = readdirSync(folder).filter((name) => name.endsWith('.csv.gz'));
  const inOrder = (name: string) => name.slice(0, 23) + (/^.{23}_(\d+)/.exec(name)?.[1] ?? '').padStart(6, '0');
  return names
    .toSorted((left, right) => (inOrder(left) < inOrder(right) ? -1 : 1))
    .flatMap((name) => {
      const text = gunzipSync(readFileSync(join(folder, name))).toString();
      rmSync(join(folder, name));
      expect(text).toMatch(/^n,note\n\d+,"a[^]*"\n$/);
      return Array.from(text.matchAll(/^(\d+),"/gm), ([, n]) => Number(n));
    });
}

test('csv_file with gzip writes more in a minute than its disk holds', async () => {
  const [disk, space] = [smallDisk(), bufferSpace()];
  const { code } = await space.run({ input: numbered(200_000, 0, RANDOM_ROWS), output: toPackedCsv(disk.folder) });
  expect([code, collect(disk.folder)]).toEqual([0, range(200_000)]);
});

test('a staging file with no room to be compressed comes out in parts, also over restarts', async () => {
  const [disk, space] = [smallDisk(), bufferSpace()];
  const output = toPackedCsv(disk.folder);
  const first = await startReady(
    { input: { broker: { inputs: [numbered(50_000, 0, RANDOM_ROWS), OPEN_INPUT] } }, output },
    space,
  );
  await eventually(async () => expect(await first.metric('output_sent')).toBe(50_000));
  await first.stop('SIGKILL');
  disk.fill();

  const second = space.start({ input: OPEN_INPUT, output });
  await eventually(() => expect(second.log()).toContain('ENOSPC'));
  disk.giveUp(32_768);
  await eventually(() => expect(readdirSync(disk.folder).join()).toContain('_2.csv.gz'));
  await second.stop('SIGKILL');

  expect((await space.run({ input: NO_INPUT, output })).code).toBe(0);
  // The kill may have come between a part and the note of it.
  expect([...new Set(collect(disk.folder))]).toEqual(range(50_000));
  expect(readdirSync(disk.folder)).toEqual(['filler']);
});
