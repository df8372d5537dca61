import { setFlagsFromString } from 'node:v8';
import { main } from '../internal/cli/main.ts';

/** Once a flag has changed, V8 turns down the bytecode that Node has cached. By this time the store's thread has started. */
const STARTED_MS = 250;

const HEAP_FLAGS = [
  // Little lives long here, so collecting sooner costs next to nothing. Left alone, V8 lets the heap grow fourfold first.
  '--heap-growing-percent=50',
  // Rows that wait for one slow sync would make V8 put all later rows in its old generation, at twice the cost.
  '--no-allocation-site-pretenuring',
];

export async function runCommandLine(): Promise<never> {
  setTimeout(() => HEAP_FLAGS.forEach((flag) => setFlagsFromString(flag)), STARTED_MS).unref();

  const standardStreams = [process.stdout, process.stderr];
  // Whoever writes gets the error in its callback. Unheard, it would end the process mid-commit.
  for (const stream of standardStreams) stream.on('error', () => {});

  const exitCode = await main(process.argv.slice(2));

  // A driver's idle socket must not keep a finished job alive, but what was written to a pipe must get out first.
  for (const stream of standardStreams) await new Promise((flushed) => stream.write('', flushed));
  process.exit(exitCode);
}
