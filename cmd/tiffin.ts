import { setFlagsFromString } from 'node:v8';
import { main } from '../internal/cli/main.ts';

/** Once a flag has changed, V8 turns down the bytecode that Node has cached. By this time the store's thread has started. */
const STARTED_MS = 250;

export async function runCommandLine(): Promise<never> {
  // Little lives long here, so collecting sooner costs next to nothing. Left alone, V8 lets the heap grow fourfold first.
  setTimeout(setFlagsFromString, STARTED_MS, '--heap-growing-percent=50').unref();

  const standardStreams = [process.stdout, process.stderr];
  // Whoever writes gets the error in its callback. Unheard, it would end the process mid-commit.
  for (const stream of standardStreams) stream.on('error', () => {});

  const exitCode = await main(process.argv.slice(2));

  // A driver's idle socket must not keep a finished job alive, but what was written to a pipe must get out first.
  for (const stream of standardStreams) await new Promise((flushed) => stream.write('', flushed));
  process.exit(exitCode);
}
