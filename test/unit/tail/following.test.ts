import { copyFileSync, readdirSync, symlinkSync, truncateSync, utimesSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { describe, test, vi } from 'vitest';
import { follower } from '../../support/follower.ts';
import { eventually } from '../../support/tiffin.ts';

vi.setConfig({ maxConcurrency: 50 });

const H = 'id,v\n';
const numbered = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, at) => `${from + at},${from + at}`);
const linesFor = (rows: string[]) => rows.map((row) => `${row}\n`).join('');

describe.concurrent('appends and restarts', () => {
  test('half a row waits for its other half, across a restart', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}1,10\n2,2` });
    await tail.start();
    await tail.shows('held_bytes', 3);
    await tail.stop();
    tail.append('a.csv', '5\n3,30\n');
    await tail.start();
    await tail.sees('1,10', '2,25', '3,30');
    t.expect(tail.messages.map(({ metadata }) => metadata.line)).toEqual([2, 3, 4]);
    t.expect(tail.messages[2]!.value).toEqual({ id: '3', v: '30' });
    t.expect(tail.metric('held_bytes') + tail.metric('lag_bytes')).toBe(0);
  });

  test('a last row with no line end is held, and sent with follow: false', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}1,10` });
    await tail.start();
    await tail.shows('held_bytes', 9);
    await tail.sees();
    await tail.runToEnd();
    await tail.sees('1,10');
  });

  test('flush_after sends it, and what is then added to its line is a bad row', async (t) => {
    const tail = follower(t, { flush_after: '100ms' }, { 'a.csv': `${H}1,10` });
    await tail.start();
    await tail.sees('1,10');
    tail.append('a.csv', '\n2,2');
    await tail.sees('1,10', '2,2');
    tail.append('a.csv', '5,7\n3,30\n');
    await tail.sees('1,10', '2,2', '3,30');
    t.expect(tail.badRows).toMatchObject([
      { text: '5,7', line: 3, reason: t.expect.stringMatching(/already been sent/) },
    ]);
  });

  test('a record in pieces is one row', async (t) => {
    const tail = follower(t, {}, { 'a.csv': 'id,v\r\n1,"a\r\n' });
    await tail.start();
    await tail.shows('held_bytes', 6);
    tail.append('a.csv', 'b ""x"""\r');
    await tail.sees('1,a\r\nb "x"');
    await tail.start();
    tail.append('a.csv', '\n2,c\r\n');
    await tail.sees('1,a\r\nb "x"', '2,c');
    t.expect(tail.messages.map(({ metadata }) => metadata.line)).toEqual([2, 4]);
    t.expect(tail.badRows).toEqual([]);
  });

  test('start_position: end keeps half a row, and reads later files whole', async (t) => {
    const tail = follower(t, { start_position: 'end' }, { 'a.csv': `${H}1,10\nbad\n2,2` });
    await tail.start();
    tail.append('a.csv', '0\n');
    await tail.sees('2,20');
    await tail.stop();
    tail.write('b.csv', `${H}3,30\n`);
    await tail.start();
    await tail.sees('2,20', '3,30');
    t.expect(tail.messages[0]!.metadata.line).toBe(4);
    t.expect(tail.badRows).toEqual([]);
  });

  test('start_position: end does not read through a large file', async (t) => {
    const tail = follower(t, { start_position: 'end' }, { 'a.csv': H + linesFor(numbered(0, 50_000)) });
    truncateSync(tail.path('a.csv'), 2 ** 32);
    tail.append('a.csv', '\n1,"a\nb"\n');
    await tail.start();
    tail.append('a.csv', '2,20\n');
    await tail.sees('2,20');
    tail.append('a.csv', '3,30\n');
    await tail.start();
    await tail.sees('2,20', '3,30');
    t.expect(tail.messages[0]!.metadata.line).toBeNull();
  });

  test('late and look-alike files are each read once, under their own header', async (t) => {
    const tail = follower(t, { paths: ['logs/**/*.csv'] });
    await tail.start();
    await tail.says(/waiting for the folder/);
    tail.write('logs/a.csv', `${H}1,10\n`);
    tail.write('logs/deep/b (1).csv', `${H}1,10\n`);
    await tail.sees('1,10', '1,10');
    tail.write('logs/c.csv', 'v,id\n20,2\n');
    await tail.sees('1,10', '1,10', '2,20');
    t.expect(new Set(tail.messages.map(({ metadata }) => metadata.row_id)).size).toBe(3);
  });

  test('a file with two names is read once', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}1,10\n` });
    symlinkSync('a.csv', tail.path('current.csv'));
    await tail.runToEnd();
    await tail.sees('1,10');
  });

  test('batches are full while rows last, and a large file does not starve a small one', async (t) => {
    const tail = follower(
      t,
      { batch_count: 300 },
      { 'a.csv': H + linesFor(numbered(0, 20_000)), 'b.csv': `${H}x,1\n` },
    );
    await tail.runToEnd();
    t.expect(tail.rows().indexOf('x,1')).toBeLessThanOrEqual(1000);
    t.expect(tail.rows().filter((row) => row !== 'x,1')).toEqual(numbered(0, 20_000));
    const sizes = tail.transactions.flatMap(({ batches }) => batches.map((batch) => batch.length));
    t.expect(sizes.filter((size) => size !== 300)).toEqual([1, 200]);
  });

  test('more files than stay open are all followed', async (t) => {
    const files = Object.fromEntries(numbered(0, 600).map((row, at) => [`${at}.csv`, `${H}${row}\n`]));
    const tail = follower(t, {}, files);
    await tail.start();
    await eventually(() => t.expect(tail.messages).toHaveLength(600));
    for (const name of Object.keys(files)) tail.append(name, 'x,1\n');
    await eventually(() => t.expect(tail.rows().slice(600)).toEqual(Array(600).fill('x,1')));
  });

  test('a row keeps its id when nothing but the source was stored', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}1,10\n1,10\n` });
    const runAfresh = async () => {
      for (const key of tail.stored.keys()) if (key !== 'source') tail.stored.delete(key);
      await tail.runToEnd();
      return tail.messages.splice(0).map(({ metadata }) => metadata.row_id);
    };
    const ids = await runAfresh();
    t.expect(await runAfresh()).toEqual(ids);
    tail.write('a.csv', `${H}2,20\n1,10\n`);
    ids.push(...(await runAfresh()));
    tail.stored.clear();
    ids.push(...(await runAfresh()));
    t.expect(new Set(ids).size).toBe(6);
  });
});

describe.concurrent('rotation', () => {
  test('a row keeps its id when its file is renamed before its position was stored', async (t) => {
    const tail = follower(t, { paths: ['a.csv*'] }, { 'a.csv': `${H}1,10\n` });
    await tail.runToEnd();
    const stored = new Map(tail.stored);
    tail.rename('a.csv', 'a.csv.1');
    tail.write('a.csv', `${H}2,20\n`);
    await tail.runToEnd();
    tail.stored.clear();
    for (const [key, value] of stored) tail.stored.set(key, value);
    tail.rename('a.csv', 'a.csv.2');
    await tail.runToEnd();
    await tail.sees('1,10', '2,20', '2,20');
    t.expect(tail.messages[2]!.metadata.row_id).toBe(tail.messages[1]!.metadata.row_id);
  });

  for (const paths of [['a.csv'], ['a.csv*']]) {
    for (const stopped of [false, true]) {
      const when = `${paths[0]}, ${stopped ? 'while stopped' : 'while running'}`;

      test(`by renaming (${when})`, async (t) => {
        const tail = follower(t, { paths }, { 'a.csv': `${H}1,10\n` });
        await tail.start();
        await tail.sees('1,10');
        if (stopped) await tail.stop();
        tail.rename('a.csv', 'a.csv.1');
        tail.append('a.csv.1', linesFor(numbered(2, 3000)));
        tail.write('a.csv', `${H}x,1\n`);
        if (stopped) await tail.start();
        await tail.sees('1,10', ...numbered(2, 3000), 'x,1');
        tail.append('a.csv.1', 'late,1\n');
        await tail.sees('1,10', ...numbered(2, 3000), 'x,1', 'late,1');
        t.expect(tail.metric('rotations')).toBe(1);
      });

      test(`by copying and truncating (${when})`, async (t) => {
        const tail = follower(t, { paths }, { 'a.csv': `${H}1,10\n` });
        await tail.start();
        await tail.sees('1,10');
        if (stopped) await tail.stop();
        tail.append('a.csv', '2,20\n');
        copyFileSync(tail.path('a.csv'), tail.path('a.csv.1'));
        tail.write('a.csv', '3,30\n');
        if (stopped) await tail.start();
        await tail.sees('1,10', '2,20', '3,30');
        t.expect(tail.messages[2]!.value).toEqual({ id: '3', v: '30' });
      });
    }

    test(`the old file's last row is sent after the grace period (${paths[0]})`, async (t) => {
      const tail = follower(t, { paths, rotation_grace: '200ms' }, { 'a.csv': `${H}1,10\n2,20` });
      await tail.start();
      await tail.sees('1,10');
      tail.rename('a.csv', 'a.csv.1');
      tail.write('a.csv', H);
      await tail.sees('1,10', '2,20');
    });
  }

  test('of many namesakes, only the one that starts alike is taken for a copy', async (t) => {
    const rows = numbered(0, 30);
    const tail = follower(
      t,
      { paths: ['a.*'] },
      Object.fromEntries(rows.map((row, at) => [`a.${at}`, `${H}${row}\n`])),
    );
    await tail.start();
    await eventually(() => t.expect(tail.messages).toHaveLength(30));
    await tail.stop();
    tail.write('a.kept', `${H}17,17\nx,1\n`);
    tail.remove('a.17');
    await tail.runToEnd();
    t.expect(tail.messages.slice(30).map(({ value }) => value)).toEqual([{ id: 'x', v: '1' }]);
  });

  for (const header_row of ['auto', 1]) {
    test(`the first row after a truncation goes by the old header at once (header_row: ${header_row})`, async (t) => {
      const tail = follower(t, { header_row }, { 'a.csv': `${H}1,10\n` });
      await tail.start();
      await tail.sees('1,10');
      tail.write('a.csv', '');
      await eventually(() => t.expect(tail.stored.size).toBe(3));
      await setTimeout(100);
      tail.append('a.csv', '2,20\n');
      await tail.sees('1,10', '2,20');
    });
  }

  test('a writer that keeps its offset after a truncation loses no row to the hole', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}1,10\n` });
    await tail.start();
    await tail.sees('1,10');
    truncateSync(tail.path('a.csv'));
    tail.overwrite('a.csv', 5_000_000, '2,20\n');
    await tail.sees('1,10', '2,20');
  });

  test('a new file that starts like the one that was moved aside is read whole', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}1,10\n` });
    await tail.start();
    await tail.sees('1,10');
    tail.rename('a.csv', 'a.old');
    tail.write('a.csv', `${H}1,10\n2,20\n`);
    await tail.sees('1,10', '1,10', '2,20');
  });

  test('a file that is overwritten, or made again, with other rows is read from its start', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}1,10\n` });
    await tail.start();
    await tail.sees('1,10');
    tail.overwrite('a.csv', 0, `${H}2,20\n`);
    await tail.sees('1,10', '2,20');
    tail.write('a.csv', `${H}3,30\n4,40\n`);
    await tail.sees('1,10', '2,20', '3,30', '4,40');
    await tail.stop();
    tail.remove('a.csv');
    tail.write('a.csv', `${H}5,50\n6,60\n7,70\n`);
    await tail.start();
    await tail.sees('1,10', '2,20', '3,30', '4,40', '5,50', '6,60', '7,70');
    t.expect(new Set(tail.messages.map(({ metadata }) => metadata.row_id)).size).toBe(7);
    await eventually(() => t.expect(tail.stored.size).toBe(2));
  });

  test('a file that is saved whole gives only its new rows', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}1,10\n` });
    await tail.start();
    await tail.sees('1,10');
    tail.save('a.csv', `${H}1,10\n2,20\n`);
    await tail.sees('1,10', '2,20');
    tail.save('a.csv', `${H}1,10\n2,20\n`);
    await tail.stop();
    tail.save('a.csv', `${H}1,10\n2,20\n3,30\n`);
    await tail.start();
    await tail.sees('1,10', '2,20', '3,30');
    tail.write('a.csv', `${H}1,10\n2,20\n3,30\n4,40\n`);
    await tail.sees('1,10', '2,20', '3,30', '4,40');
    t.expect(tail.metric('rotations')).toBe(0);
  });

  test('so does one whose temporary name the patterns match, also after a restart', async (t) => {
    const tail = follower(t, { paths: ['a.*'] }, { 'a.csv': `${H}1,10\n` });
    await tail.start();
    await tail.sees('1,10');
    const release = tail.press();
    tail.append('a.csv', '2,20\n');
    await tail.sees('1,10', '2,20');
    tail.write('a.tmp', `${H}1,10\n2,20\n3,30\n`);
    await tail.shows('files', 2);
    tail.rename('a.tmp', 'a.csv');
    release();
    await tail.sees('1,10', '2,20', '3,30');
    await tail.stop();
    tail.save('a.csv', `${H}1,10\n2,20\n3,30\n4,40\n`);
    await tail.runToEnd();
    await tail.sees('1,10', '2,20', '3,30', '4,40');
  });

  test('a folder that goes away and comes back is not read again', async (t) => {
    const tail = follower(t, { paths: ['share/*.csv'], rotation_grace: '50ms' }, { 'share/a.csv': `${H}1,10\n` });
    await tail.start();
    await tail.sees('1,10');
    tail.rename('share', 'away');
    await tail.shows('files', 0);
    tail.append('away/a.csv', '2,20\n');
    tail.rename('away', 'share');
    await tail.sees('1,10', '2,20');
  });

  test('under back-pressure, files that come and go are still read, in order', async (t) => {
    const tail = follower(t, {}, { 'a.csv': `${H}0,0\n` });
    await tail.start();
    await tail.sees('0,0');
    const release = tail.press();
    tail.append('a.csv', '1,1\n');
    await tail.sees('0,0', '1,1');
    for (const [at, row] of numbered(2, 5).entries()) {
      tail.save('a.csv', `${H}${row}\n`);
      await tail.shows('files', at + 2);
    }
    t.expect(tail.metric('lag_bytes')).toBe(27);
    release();
    await tail.sees(...numbered(0, 5));
  });

  test('a file that vanishes unread is reported, and its position is pruned', async (t) => {
    const tail = follower(t, { forget_after: '100ms' }, { 'a.csv': H + linesFor(numbered(0, 5000)) });
    await tail.start();
    tail.press();
    await eventually(() => t.expect(tail.messages).toHaveLength(1000));
    await tail.stop();
    tail.remove('a.csv');
    tail.press()();
    await tail.start();
    await tail.shows('lost_bytes', linesFor(numbered(1000, 5000)).length);
    t.expect(tail.incomplete).toEqual([t.expect.stringMatching(/a\.csv vanished with 40000 bytes unread/)]);
    await eventually(() => t.expect([...tail.stored.keys()]).toEqual(['source']));
    t.expect(readdirSync(tail.path('.'))).toEqual([]);
  });
});

describe.concurrent('odd writers', () => {
  const TOA5 = ['"TOA5","Station","CR1000","1","OS","CPU:a","2","Table"', '"TS","RECORD"', '"TS","RN"', '"",""'];
  const LOGGER = ['Station 7,North field', 'TS,RECORD', 'time,RN', ',Smp'];

  for (const [name, head, settings] of [
    ['a TOA5 header', TOA5, {}],
    ['a TOA5 header, with its rows named', TOA5, { header_row: 2, data_row: 5 }],
    ["another logger's header, with its rows named", LOGGER, { header_row: 2, data_row: 5 }],
    ['titles', ['Line 3 export', 'made by hand, today, again', '', 'TS,RECORD'], {}],
  ] as const) {
    test(`${name}, written a line at a time`, async (t) => {
      const tail = follower(t, settings, { 'a.csv': '' });
      for (const line of [...head, '"2024-03-05 06:07:08",1']) {
        await tail.start();
        tail.append('a.csv', `${line}\r\n`);
        await tail.shows('files', 1);
        await eventually(() => t.expect(tail.metric('lag_bytes')).toBe(0));
      }
      await tail.sees('1,2024-03-05 06:07:08');
      t.expect(tail.messages[0]!.value).toEqual({ TS: '2024-03-05 06:07:08', RECORD: '1' });
      t.expect(tail.badRows).toEqual([]);
    });
  }

  test('a trailer that each new row overwrites', async (t) => {
    let content = '"VarName";"Time";"Value";"Validity"\r\n';
    const tail = follower(t, { skip_pattern: '^"\\$RT_' }, { 'a.csv': content });
    await tail.start();
    const expected: string[] = [];
    for (let row = 1; row <= 4; row++) {
      const line = `"t";"${row}";${row};1\r\n`;
      tail.overwrite('a.csv', content.length, `${line}"$RT_COUNT$";${row + 1};;\r\n`);
      content += line;
      await tail.sees(...(expected.push(`${row},1,${row},t`), expected));
      if (row === 2) await tail.start();
    }
    // A write between a poll's stat and its read leaves part of the trailer held until the next poll.
    await tail.shows('held_bytes', 0);
    t.expect([tail.metric('rotations'), tail.badRows.length]).toEqual([0, 0]);
  });

  test('a circular file gives only new and changed records under key', async (t) => {
    const tail = follower(t, { key: ['ID'] }, { 'a.csv': `${H}1,10\n2,20\noops\n` });
    await tail.start();
    await tail.sees('1,10', '2,20');
    tail.overwrite('a.csv', 5, '3,30');
    await tail.sees('1,10', '2,20', '3,30');
    await tail.stop();
    tail.save('a.csv', `${H}3,30\n2,21\noops\n`);
    await tail.start();
    await tail.sees('1,10', '2,20', '3,30', '2,21');
    tail.overwrite('a.csv', 10, '2,20');
    await tail.sees('1,10', '2,20', '3,30', '2,21', '2,20');
    t.expect(tail.badRows).toHaveLength(1);
    await tail.runToEnd();
    t.expect([...tail.stored.keys()].filter((key) => key.startsWith('record/'))).toHaveLength(3);
  });

  test('under key, start_position: end notes what is there', async (t) => {
    const tail = follower(t, { key: ['id'], start_position: 'end' }, { 'a.csv': H + linesFor(numbered(1000, 4000)) });
    await tail.start();
    await eventually(() => t.expect(tail.stored.size).toBe(3002));
    tail.overwrite('a.csv', 15_005, '9999,9999');
    await tail.sees('9999,9999');
  });

  test('without key it is read again, with a warning; being touched is no change', async (t) => {
    const rows = numbered(1000, 4000);
    const tail = follower(t, {}, { 'a.csv': H + linesFor(rows) });
    await tail.runToEnd();
    utimesSync(tail.path('a.csv'), 1, 1);
    await tail.start();
    tail.append('a.csv', '4000,4000\n');
    await tail.sees(...rows, '4000,4000');
    tail.messages.length = 0;
    tail.overwrite('a.csv', 15_005, '9999,9999');
    utimesSync(tail.path('a.csv'), 2, 2);
    await tail.sees(...rows.with(1500, '9999,9999'), '4000,4000');
    await tail.says(/a\.csv was overwritten.*set key/);
  });

  for (const start_position of ['start', 'end']) {
    test(`a preallocated file, from the ${start_position}`, async (t) => {
      const tail = follower(t, { start_position }, { 'a.csv': `${H}1,10\n`.padEnd(6_000_000, '\0') });
      const first = start_position === 'start' ? ['1,10'] : [];
      await tail.start();
      tail.overwrite('a.csv', 10, '2,2');
      await tail.shows('held_bytes', 3);
      tail.overwrite('a.csv', 13, '0\n');
      await tail.sees(...first, '2,20');
      await tail.runToEnd();
      t.expect([tail.rows().length, tail.badRows.length, tail.metric('lag_bytes')]).toEqual([first.length + 1, 0, 0]);
    });
  }

  test('a hole after a crash is one bad row', async (t) => {
    const tail = follower(
      t,
      {},
      { 'a.csv': Buffer.from(`${H}1,10\n2,\xc3${'\0'.repeat(100_000)}0\n3,30\n`, 'latin1') },
    );
    await tail.start();
    await tail.sees('1,10', '3,30');
    t.expect(tail.badRows).toMatchObject([{ line: 3, reason: t.expect.stringMatching(/NUL/) }]);
  });

  for (const settings of [{}, { path: 'a.csv' }]) {
    test(`NULs that are filled in late give their rows, and nothing twice (${JSON.stringify(settings)})`, async (t) => {
      const tail = follower(t, settings, { 'a.csv': `${H}1,10\n2${'\0'.repeat(7)}0\n4,40\n` });
      const whole = () => tail.rows().filter((row) => /^\d,\d+$/.test(row));
      await tail.start();
      await eventually(() => t.expect(whole()).toEqual(['1,10', '4,40']));
      await tail.start();
      tail.overwrite('a.csv', 11, ',20\n3,3');
      await eventually(() => t.expect(whole()).toEqual(['1,10', '4,40', '2,20', '3,30']));
      tail.append('a.csv', '5,50\n');
      await tail.runToEnd();
      t.expect(whole()).toEqual(['1,10', '4,40', '2,20', '3,30', '5,50']);
      t.expect(new Set(tail.messages.map(({ metadata }) => metadata.row_id)).size).toBe(tail.messages.length);
    });
  }

  test('a new header waits for its first row, and is kept across a restart', async (t) => {
    const tail = follower(t, {}, { 'a.csv': 'ts,rh\n06:00,40\nts,rh,hpa\n' });
    await tail.start();
    await tail.shows('held_bytes', 10);
    await tail.start();
    tail.append('a.csv', '07:00,41,1013\n');
    await tail.shows('header_changes', 1);
    await tail.says(/a\.csv has a new header on line 3.*"hpa"/);
    await tail.start();
    tail.append('a.csv', '07:01,42,1014\n');
    await tail.sees('40,06:00', '1013,41,07:00', '1014,42,07:01');
  });

  test('a preamble and a header wait for the first row, however long that takes', async (t) => {
    const tail = follower(t, {}, { 'a.csv': 'Maker,Acme\nSerial,12\nRate,5\nts,v\n' });
    await tail.start();
    await setTimeout(1500);
    tail.append('a.csv', '06:00,1\n');
    await tail.sees('06:00,1');
  });

  test('UTF-16 that stops at an odd byte', async (t) => {
    const bytes = Buffer.from('\uFEFFid\tv\r\n0\ta\r\n1\tĊb\r\n', 'utf16le');
    const cut = bytes.indexOf(Buffer.from([0x0a, 0x01])) + 1;
    const tail = follower(t, { encoding: 'utf-16le' }, { 'a.csv': bytes.subarray(0, cut) });
    await tail.start();
    await tail.shows('held_bytes', 5);
    tail.append('a.csv', bytes.subarray(cut));
    await tail.sees('0,a', '1,Ċb');
    t.expect(tail.messages[1]!.value).toEqual({ id: '1', v: 'Ċb' });
  });

  test('the wrong encoding stops that file alone, and correcting it loses nothing', async (t) => {
    const tail = follower(t, {}, { 'a.csv': Buffer.from(`${H}1,a\n2,\x80\xe9\n3,c\n`, 'latin1') });
    await tail.start();
    await tail.says(/a\.csv .*line 3 \(offset 9\).*set encoding/);
    tail.write('b.csv', `${H}4,d\n`);
    await tail.sees('1,a', '4,d');
    t.expect([tail.metric('blocked_files'), tail.metric('lag_bytes')]).toEqual([1, 9]);
    await tail.start({ encoding: 'windows-1252' });
    await tail.sees('1,a', '4,d', '2,€é', '3,c');
  });

  test('bad rows are set aside, and a quote that stays open is given up on', async (t) => {
    const content = `${H}1,10,100\n2,"20\n3,30\n${H}4,40\n`;
    const tail = follower(t, { open_quote_timeout: '300ms' }, { 'a.csv': content });
    await tail.start();
    await tail.sees('3,30', '4,40');
    t.expect(tail.badRows).toEqual([
      { line: 2, text: '1,10,100', reason: 'the row has 3 cells, and the header on line 1 has 2' },
      { line: 3, text: '2,"20', reason: 'a quote is never closed' },
    ]);
    t.expect(tail.metric('bad_rows')).toBe(2);
  });

  test('a record over the limit is one bad row, however it arrives', async (t) => {
    const tail = follower(t, { max_record_size: 100 }, { 'a.csv': `${H}1,10\n2,${'x'.repeat(50_000)}` });
    await tail.start();
    await tail.shows('bad_rows', 1);
    await tail.start();
    tail.append('a.csv', `xxx,y\n3,${'y'.repeat(100)}\n4,40\n`);
    await tail.sees('1,10', '4,40');
    t.expect(tail.badRows.map(({ line }) => line)).toEqual([3, 4]);
  });
});

describe.concurrent('file_tail', () => {
  test('sends whole lines once, through a restart and a rotation', async (t) => {
    const tail = follower(t, { path: 'a.log', max_record_size: 10 }, { 'a.log': 'one\r\n\n é \ntw' });
    await tail.start();
    await tail.sees('one', ' é ');
    await tail.stop();
    tail.append('a.log', `o\n${'x'.repeat(11)}\n`);
    tail.rename('a.log', 'a.log.1');
    tail.write('a.log', Buffer.from([0xff, 0x0a]));
    await tail.start();
    await tail.sees('one', ' é ', 'two', '\uFFFD');
    t.expect([...tail.messages[3]!.bytes]).toEqual([0xff]);
    t.expect(tail.messages[2]!.metadata).toMatchObject({
      file_tail_path: tail.path('a.log'),
      file_tail_position: '11',
      line: 4,
    });
    t.expect(tail.badRows).toMatchObject([{ line: 5, reason: t.expect.stringMatching(/max_record_size/) }]);
  });
});

test.for([-2, 2])('a file that is gone is forgotten on time, though the clock steps by %i hours', async (hours, t) => {
  const tail = follower(t, { rotation_grace: '1ms', forget_after: '500ms' }, { 'a.csv': `${H}1,10\n` });
  await tail.start();
  await tail.sees('1,10');
  const removedAt = performance.now();
  tail.remove('a.csv');
  await tail.shows('files', 0);
  vi.setSystemTime(Date.now() + hours * 3_600_000);
  t.onTestFinished(() => void vi.useRealTimers());
  await eventually(() => t.expect([...tail.stored.keys()]).toEqual(['source']));
  t.expect(performance.now() - removedAt).toBeGreaterThanOrEqual(500);
});
