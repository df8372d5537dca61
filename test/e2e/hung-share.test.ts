import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { range } from '../support/buffer.ts';
import { eventually, freePort, workspace } from '../support/tiffin.ts';

/** Reading 250.txt waits for a writer to the pipe, on whichever thread it is done. */
const HANG = `
  const fs = require('node:fs');
  const { readFileSync } = fs;
  fs.readFileSync = (path, ...rest) => {
    if (String(path).endsWith('250.txt')) fs.writeFileSync('hanging', 'yes'), readFileSync('pipe');
    return readFileSync(path, ...rest);
  };`;

test('a share that hangs among many small files does not stall the rest of the program', async () => {
  const names = range(400, 100);
  const space = workspace({ 'hang.cjs': HANG, ...Object.fromEntries(names.map((n) => [`in/${n}.txt`, `${n}\n`])) });
  // Neither of these is read ahead.
  space.write('in/300.txt', `300${'\n'.repeat(70_000)}`);
  space.write('in/301a.txt', '');
  execFileSync('mkfifo', [space.path('pipe')]);
  const address = `127.0.0.1:${await freePort()}`;
  const tiffin = space.start(
    { http: { address }, input: { file: { paths: ['in/*.txt'] } }, output: { file: { path: 'out' } } },
    { env: { NODE_OPTIONS: '--require ./hang.cjs' } },
  );
  await eventually(() => expect(space.read('hanging')).toBe('yes'));
  expect((await fetch(`http://${address}/ping`, { signal: AbortSignal.timeout(10_000) })).status).toBe(200);

  await writeFile(space.path('pipe'), '');
  expect((await tiffin.exited).code).toBe(0);
  expect(space.lines('out').filter(Boolean).map(Number)).toEqual(names);
});
