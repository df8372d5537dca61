import { once } from 'node:events';
import { appendFileSync, chownSync, copyFileSync, existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { bufferSpace, expectIntact, MANY_RUNS, NO_INPUT, numbered, query, range, TO_FILE } from '../support/buffer.ts';
import { eventually } from '../support/tiffin.ts';

const BUFFER = { sqlite: { path: 'buffer.db' } };

describe.each(['running', 'stopped'])('on a %s file', MANY_RUNS, (state) => {
  const running = state === 'running';

  test('status, peek, export, backup and purge', async () => {
    const space = bufferSpace();
    const tiffin = await space.startBacklog(2500);
    if (!running) await tiffin.stop('SIGTERM');

    const status = await space.status();
    expect(status).toMatchObject({ running, messages: 2500, dead_letters: 0 });
    expect(status.last_output_error).toMatch(/ENOTDIR|EEXIST/);
    expect(status.oldest_age_seconds).toBeGreaterThan(0);
    expect((await space.tool('status', 'buffer.db')).stdout).toMatch(/Backlog +2,500 messages/);
    expect((await space.tool('peek', 'buffer.db', '-n', '1')).lines).toEqual([
      expect.stringMatching(/^Row 1, stored 20/),
      '  payload   {"n":1}',
      '  metadata  {"n":1}',
    ]);
    const exported = await space.json('export', 'buffer.db');
    expect(exported.map(({ payload, metadata }) => [payload, metadata])).toEqual(
      range(2500).map((n) => [`{"n":${n}}`, { n }]),
    );

    expect(await space.json('backup', 'buffer.db', 'copy.db')).toMatchObject([{ messages: 2500 }]);
    expect(await space.status('copy.db')).toMatchObject({ running: false, messages: 2500 });
    expect(await space.tool('purge', 'buffer.db')).toMatchObject({ code: 1, stderr: expect.stringContaining('--yes') });
    const purged = await space.command(['buffer', 'purge', 'buffer.db'], { stdin: 'y\n' }).exited;
    expect(purged.lines).toEqual(['Deleted 2,500 messages.']);
    if (running) await tiffin.stop('SIGKILL');

    // The backup is restored over a file whose log may still be there.
    const fileId = (name: string) => query(space.path(name), 'SELECT file_id FROM totals');
    if (!running) expect(fileId('copy.db')).not.toEqual(fileId('buffer.db'));
    expect(existsSync(space.path('buffer.db-wal'))).toBe(running);
    copyFileSync(space.path('copy.db'), space.path('buffer.db'));
    space.restoreOutput();
    expect((await space.drain()).code).toBe(0);
    expect(space.delivered()).toEqual(range(2500));
    expectIntact(space.path('buffer.db'));
  });

  test.each([
    ['buffer.db', { buffer: BUFFER }],
    ['tiffin-state.db', {}],
  ])('dead letters and positions in %s', async (file, store) => {
    const space = bufferSpace({ 'in.csv': 'n,dir\n1,a\n2,b\n3,c\n4,a,extra\n', b: '', c: '' });
    const config = (follow: boolean) => ({
      input: { label: 'plant', csv_tail: { paths: ['in.csv'], follow, poll_interval: '20ms' } },
      ...store,
      pipeline: { processors: [{ mutation: 'root.n = this.n.number() * 10' }] },
      output: { label: 'sorted', file: { path: './${! this.dir }/rows.jsonl' } },
    });
    const tiffin = space.start(config(running));
    if (running) await eventually(() => expect(tiffin.log()).toContain('among the dead letters'));
    else await tiffin.exited;
    const letters = await eventually(async () => {
      const shown = await space.json('dead', 'show', file);
      expect(shown).toHaveLength(3);
      return shown;
    });
    const idOf = (text: string) => String(letters.find(({ batch }) => batch[0].payload.includes(text)).id);
    const [b, c, bad] = [idOf('{"dir":"b","n":20}'), idOf('"c"'), idOf('4,a,extra')];

    rmSync(space.path('b'));
    const all = await space.tool('dead', 'replay', file, '--all');
    expect([all.code, all.stdout]).toEqual([running ? 1 : 0, expect.stringContaining('could not read were left')]);
    await space.json('dead', 'replay', file, bad, '--payload', '{"n":"4","dir":"a"}');
    if (!running) expect((await space.run(config(false))).code).toBe(1);
    await eventually(() => expect(space.delivered('a/rows.jsonl')).toEqual([10, 40]));
    expect(space.delivered('b/rows.jsonl')).toEqual([20]);

    const [left, ...others] = await space.json('dead', 'list', file);
    expect([left, others]).toMatchObject([{ id: Number(c), stage: 'output', component: 'sorted', attempts: 2 }, []]);
    expect(left.last_failed_at > left.first_failed_at).toBe(true);
    expect((await space.tool('dead', 'delete', file, b, c)).stderr).toContain(`no such dead letter: ${b}.`);
    expect(await space.json('dead', 'delete', file, c)).toEqual([{ deleted: 1 }]);

    // A position that is set back holds, even though the source reads on.
    const { source, key, value } = (await space.json('positions', file)).find((each) => typeof each.value === 'object');
    expect(source).toBe('plant');
    await space.json('positions', 'reset', file, source);
    expect(await space.json('positions', 'list', file, source)).toEqual([]);
    await space.json('positions', 'set', file, source, key, JSON.stringify(value));
    appendFileSync(space.path('in.csv'), '5,a\n');
    if (running) await eventually(() => expect(space.delivered('a/rows.jsonl')).toEqual([10, 40, 50]));
    await tiffin.stop();
    expect((await space.run(config(false))).code).toBe(0);
    expect(space.delivered('a/rows.jsonl')).toEqual(running ? [10, 40, 50, 50] : [10, 40, 50]);
  });
});

test("the socket is its owner's alone, however long the path", async () => {
  const space = bufferSpace();
  const path = `${'folder/'.repeat(20)}buffer.db`;
  space.start({ input: { stdin: {} }, buffer: { sqlite: { path } }, output: TO_FILE });
  await eventually(() => expect(existsSync(space.path(`${path}.control/socket`))).toBe(true));
  expect(statSync(space.path(`${path}.control`)).mode & 0o777).toBe(0o700);
  expect(await space.status(path)).toMatchObject({ running: true, seconds_until_drained: 0 });
});

test('a dead letter can go to another output, and stored text cannot drive the terminal', MANY_RUNS, async () => {
  const space = bufferSpace();
  const input = numbered(1, 0, { mapping: 'root = "a\\u001b[2J\\nb"' });
  await space.run({ input, buffer: BUFFER, output: { label: 'old', reject: 'no' } });
  expect((await space.tool('dead', 'show', 'buffer.db', '1')).lines).toContain('  payload   a\\u001b[2J\\nb');

  const renamed = { input: NO_INPUT, buffer: BUFFER, output: { label: 'new', ...TO_FILE } };
  await space.json('dead', 'replay', 'buffer.db', '1');
  await space.run(renamed);
  expect((await space.tool('dead', 'list', 'buffer.db')).stdout).toContain('no output named "old"');
  await space.json('dead', 'replay', 'buffer.db', '1', '--to', 'new');
  await space.run(renamed);
  expect(space.read('out/rows.jsonl')).toBe('a\x1b[2J\nb\n');
});

test('a command makes no file, and overwrites none', async () => {
  const space = bufferSpace({ taken: 'mine' });
  expect(await space.tool('status', 'none.db')).toMatchObject({ code: 1, stderr: 'none.db does not exist.\n' });
  expect(existsSync(space.path('none.db'))).toBe(false);
  await space.drain();
  for (const command of ['backup', 'salvage']) expect((await space.tool(command, 'buffer.db', 'taken')).code).toBe(1);
  expect(space.read('taken')).toBe('mine');
});

// Only root can give a folder away.
test.runIf(process.geteuid?.() === 0)("another user's control folder is neither believed nor used", async () => {
  const space = bufferSpace();
  await (await space.startBacklog(3)).stop('SIGTERM');
  const folder = space.path('buffer.db.control');
  mkdirSync(folder);
  chownSync(folder, 12_345, 12_345);
  let callers = 0;
  const impostor = createServer((socket) => (callers++, socket.destroy())).listen(`${folder}/socket`);
  onTestFinished(() => void impostor.close());
  await once(impostor, 'listening');

  expect((await space.tool('backup', 'buffer.db', 'copy.db')).code).toBe(0);
  expect(await space.json('export', 'copy.db')).toHaveLength(3);
  const { log } = await space.run({ input: NO_INPUT, buffer: BUFFER, output: { drop: {} } });
  expect(log).toContain('buffer.db.control belongs to another user');
  expect([callers, existsSync(`${folder}/socket`)]).toEqual([0, true]);
});
