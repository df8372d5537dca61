import { main } from '../internal/cli/main.ts';

export async function runCommandLine(): Promise<never> {
  const standardStreams = [process.stdout, process.stderr];
  // Whoever writes gets the error in its callback. Unheard, it would end the process mid-commit.
  for (const stream of standardStreams) stream.on('error', () => {});

  const exitCode = await main(process.argv.slice(2));

  // A driver's idle socket must not keep a finished job alive, but what was written to a pipe must get out first.
  for (const stream of standardStreams) await new Promise((flushed) => stream.write('', flushed));
  process.exit(exitCode);
}
