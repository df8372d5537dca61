/** Follows each guide word for word: saves its configs, runs its commands, and expects the output that it shows. */
import { execFile, spawn } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { BINARY, eventually, freePort, workspace } from '../support/tiffin.ts';

it.each(readdirSync('docs/guides'))('%s', async (guide) => {
  const port = await freePort();
  const folder = workspace();
  const tools = workspace({
    tiffin: `#!/bin/sh\nexec "${process.execPath}" "${BINARY}" -s http.address=127.0.0.1:${port} "$@"`,
  });
  chmodSync(tools.path('tiffin'), 0o755);
  const options = { cwd: folder.folder, env: { ...process.env, PATH: `${tools.folder}:${process.env.PATH}` } };
  const shell = async (script: string) =>
    (await promisify(execFile)('sh', ['-ec', script.replaceAll('localhost:4195', `127.0.0.1:${port}`)], options))
      .stdout;

  const blocks = [...readFileSync(`docs/guides/${guide}`, 'utf8').matchAll(/^```(\w+)\n([^]*?)\n```/gm)];
  expect(blocks.filter(([, language]) => language === 'text').length).toBeGreaterThan(2);
  for (const [index, [, language, text]] of blocks.entries()) {
    const [, nextLanguage, shown] = blocks[index + 1] ?? [];
    if (language === 'yaml') folder.write(/^# (\S+)/.exec(text)![1], text);
    else if (text.startsWith('tiffin run')) {
      const running = spawn('sh', ['-c', `exec ${text}`], { ...options, stdio: 'ignore' });
      onTestFinished(() => void running.kill('SIGKILL'));
    } else if (nextLanguage === 'text')
      await eventually(async () => expect((await shell(text)).replaceAll('\r', '')).toContain(shown));
    else if (language === 'sh') await shell(text);
  }
});
