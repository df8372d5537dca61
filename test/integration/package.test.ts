/** Installs the package outside the checkout, as a user would, and runs the main job with it. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { DatabaseSync } from 'node:sqlite';
import { glob } from 'tinyglobby';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { eventually, linesOf, workspace } from '../support/tiffin.ts';

const repository = mkdtempSync(join(tmpdir(), 'tiffin-repository-'));

// Without the npm_ variables of the run that started the tests.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('npm_')));
env.NODE_EXTRA_CA_CERTS = process.env.TIFFIN_REGISTRY_CERTS;
const run = async (cwd: string, command: string, ...args: string[]) =>
  (await promisify(execFile)(command, args, { cwd, env })).stdout;

// A copy, because packing builds afresh while other tests are using this checkout's build.
beforeAll(async () => {
  const files = linesOf(await run('.', 'git', 'ls-files', '--cached', '--others', '--exclude-standard'));
  for (const file of files.filter((name) => existsSync(name))) cpSync(file, join(repository, file));
  await run(repository, 'git', 'init');
  await run(repository, 'git', 'add', '.');
  await run(
    repository,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@localhost',
    'commit',
    '--message',
    'Test',
  );
  symlinkSync(resolve('node_modules'), join(repository, 'node_modules'));
});
afterAll(() => rmSync(repository, { recursive: true, force: true }));

const SOURCES = {
  'npm pack': async () => join(repository, linesOf(await run(repository, 'npm', 'pack', '--silent')).at(-1)!),
  'a git URL': async () => `git+file://${repository}`,
};

it.each(Object.entries(SOURCES))('installs from %s', async (_, source) => {
  const home = workspace({
    'package.json': '{"type":"module"}',
    'plant.ts': readFileSync('config-examples/plugin/plant.ts'),
  });
  await run(home.folder, 'npm', 'install', '--prefer-offline', '--no-audit', await source());
  expect(
    await glob('**/build/{Makefile,config.gypi}', { cwd: home.path('node_modules') }),
    'nothing was compiled',
  ).toEqual([]);
  const types = [
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--typeRoots',
    resolve('node_modules/@types'),
    '--types',
    'node',
  ];
  await run(home.folder, resolve('node_modules/.bin/tsc'), ...types, 'plant.ts');

  const job = workspace({ 'logs/a.csv': 'id,value\na,100\nb,0\n' });
  const args = [
    'run',
    '-s',
    'http.enabled=false',
    '--plugin',
    home.path('plant.ts'),
    resolve('config-examples/csv-to-sqlite.yaml'),
  ];
  const tiffin = spawn(home.path('node_modules/.bin/tiffin'), args, {
    cwd: job.folder,
    env,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  onTestFinished(() => void tiffin.kill('SIGKILL'));
  await eventually(() => {
    const rows = new DatabaseSync(job.path('readings.db'), { readOnly: true })
      .prepare('SELECT value FROM readings')
      .all();
    expect(rows.map(({ value }) => value)).toEqual([212, 32]);
  });
  tiffin.kill();
  expect(await once(tiffin, 'exit')).toEqual([0, null]);
});
