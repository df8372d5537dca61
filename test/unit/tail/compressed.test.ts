/** Rotations that compress, as logrotate does them. */
import { copyFileSync, readFileSync, utimesSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, test, vi } from 'vitest';
import { follower } from '../../support/follower.ts';

vi.setConfig({ maxConcurrency: 50 });

const H = 'id,v\n';
const numbered = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, at) => `${from + at},${'1'.repeat(30)}`);
const linesFor = (rows: string[]) => rows.map((row) => `${row}\n`).join('');
type Tail = ReturnType<typeof follower>;

function compress(tail: Tail, name: string) {
  tail.write(`${name}.gz`, gzipSync(readFileSync(tail.path(name))));
  tail.remove(name);
}

describe.concurrent('each row is sent once', () => {
  for (const paths of [['a.csv'], ['a.csv*']]) {
    for (const way of ['copytruncate', 'rename']) {
      for (const pace of ['at once', 'step by step', 'while stopped']) {
        test(`through two rotations by ${way} and compress, ${pace}, following ${paths[0]}`, async (t) => {
          const tail = follower(t, { paths, rotation_grace: '200ms' }, { 'a.csv': H + linesFor(numbered(0, 300)) });
          await tail.start();
          for (const round of [1, 2]) {
            const first = round * 600 - 300;
            await tail.sees(...numbered(0, first));
            if (pace === 'while stopped') await tail.stop();
            tail.append('a.csv', linesFor(numbered(first, first + 300)));
            if (round === 2) tail.rename('a.csv.1.gz', 'a.csv.2.gz');
            if (way === 'rename') tail.rename('a.csv', 'a.csv.1');
            else copyFileSync(tail.path('a.csv'), tail.path('a.csv.1'));
            tail.write('a.csv', H + linesFor(numbered(first + 300, first + 600)));
            if (pace === 'step by step') await tail.sees(...numbered(0, first + 600));
            compress(tail, 'a.csv.1');
            if (pace === 'while stopped') await tail.start();
          }
          await tail.sees(...numbered(0, 1500));
          await tail.runToEnd();
          await tail.sees(...numbered(0, 1500));
          t.expect([tail.badRows, tail.incomplete, tail.metric('lag_bytes')]).toEqual([[], [], 0]);
        });
      }
    }
  }

  test('a copy that is seen, and compressed before its original is known to be empty', async (t) => {
    const tail = follower(t, { paths: ['a.csv*'] }, { 'a.csv': `${H}1,1\n2,1\n` });
    await tail.start();
    await tail.sees('1,1', '2,1');
    copyFileSync(tail.path('a.csv'), tail.path('a.csv.1'));
    await tail.shows('files', 2);
    tail.write('a.csv', '3,1\n');
    compress(tail, 'a.csv.1');
    utimesSync(tail.path('a.csv.1.gz'), 1, 1);
    await tail.sees('1,1', '2,1', '3,1');
    await tail.shows('files', 2);
    await tail.shows('lag_bytes', 0);
    await tail.sees('1,1', '2,1', '3,1');
  });

  for (const isCompressed of [false, true]) {
    test(`a copy that lacks the last rows that were read (${isCompressed ? 'compressed' : 'plain'})`, async (t) => {
      const tail = follower(t, { paths: ['a.csv*'] }, { 'a.csv': `${H}1,1\n` });
      await tail.runToEnd();
      tail.append('a.csv', '2,1\n3,1\n');
      await tail.runToEnd();
      tail.write('a.csv.1', `${H}1,1\n2,1\n`);
      if (isCompressed) compress(tail, 'a.csv.1');
      tail.write('a.csv', '4,1\n');
      await tail.runToEnd();
      await tail.runToEnd();
      await tail.sees('1,1', '2,1', '3,1', '4,1');
    });
  }

  test('a file that is compressed, with no successor, keeps the ids and lines of its rows', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}1,1\n` });
    await tail.runToEnd();
    tail.append('a.csv', '2,1');
    compress(tail, 'a.csv');
    await tail.runToEnd();
    await tail.runToEnd();
    await tail.sees('1,1', '2,1');
    const [first, second] = tail.messages.map(({ metadata }) => metadata);
    t.expect(second).toMatchObject({ line: 3, row_id: (first!.row_id as string).replace(/5$/, '9') });
  });

  test('a file and its archive that are both there from the start', async (t) => {
    const content = `${H}1,1\n`;
    const tail = follower(t, { paths: ['*'] }, { 'a.csv.gz': gzipSync(content), 'a.csv': content });
    await tail.runToEnd();
    await tail.sees('1,1');
  });

  test('by file_tail too', async (t) => {
    const tail = follower(t, { path: 'a.log*' }, { 'a.log': 'one\n' });
    await tail.runToEnd();
    tail.append('a.log', 'two\n');
    tail.rename('a.log', 'a.log.1');
    compress(tail, 'a.log.1');
    tail.write('a.log', 'three\n');
    await tail.runToEnd();
    await tail.sees('one', 'two', 'three');
  });
});

describe.concurrent('a gzip file that was never followed', () => {
  const rows = numbered(0, 5000);
  const packed = gzipSync(H + linesFor(rows));

  test('is read once it is whole, and goes on after a restart', async (t) => {
    const tail = follower(t, { paths: ['*.gz'], rotation_grace: '50ms' }, { 'b.gz': packed.subarray(0, 5000) });
    await tail.start();
    await tail.says(/b\.gz .* a gzip file that is cut short/);
    const release = tail.press();
    tail.append('b.gz', packed.subarray(5000));
    await tail.sees(...rows.slice(0, 1000));
    await tail.stop();
    release();
    await tail.runToEnd();
    await tail.sees(...rows);
  });

  test('is passed over by start_position: end', async (t) => {
    const tail = follower(t, { paths: ['*.gz'], start_position: 'end' }, { 'b.gz': packed });
    await tail.runToEnd();
    tail.write('c.gz', gzipSync(`${H}x,1\n`));
    await tail.runToEnd();
    await tail.sees('x,1');
  });
});

test.for([{ paths: ['*'] }, { path: '*' }])('a workbook is named for what it is, by %j', async (settings, t) => {
  const tail = follower(t, settings, { 'a.xlsx': 'PK\x03\x04\x14\0\n\0' });
  await tail.runToEnd();
  t.expect(tail.incomplete).toEqual([t.expect.stringMatching(/a\.xlsx .* is an Excel workbook/)]);
});
