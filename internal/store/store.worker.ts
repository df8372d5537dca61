/** The store's thread. SQLite's calls block, a sync above all, so they are all made here. */
import { existsSync, realpathSync, rmSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { describeError, FatalError } from '../core/base/errors.ts';
import { isCorruption } from './file/connection.ts';
import { removeSpare } from './file/disk.ts';
import { damaged } from './file/identify.ts';
import { openFile } from './file/open.ts';
import { Operations } from './file/operations.ts';
import type { ReadPages, Report, Request, StoreSettings } from './protocol.ts';

const settings = workerData as StoreSettings;
const port = parentPort!;

function report(message: Report, transfer?: ArrayBuffer[]): void {
  port.postMessage(message, transfer);
}

/** Ends the thread without closing the database, since closing would move the log into a file that may be damaged. */
function giveUp(error: unknown): never {
  let fatal = error instanceof FatalError ? error : undefined;
  if (fatal === undefined && isCorruption(error) && existsSync(settings.path)) {
    fatal = damaged(settings.path, error);
    const path = realpathSync(settings.path);
    rmSync(`${path}.lock`, { recursive: true, force: true });
    removeSpare(path);
  }
  report({ kind: 'fatal', error: fatal?.message ?? `Cannot use ${settings.path}: ${describeError(error)}` });
  process.exit();
}

async function answer(operations: Operations, [id, name, args]: Request): Promise<void> {
  try {
    const operation = operations[name as keyof Operations].bind(operations) as (...values: unknown[]) => unknown;
    const result = await operation(...args);
    report({ kind: 'result', id, result }, name === 'read' ? [(result as ReadPages).bytes.buffer] : []);
  } catch (error) {
    if (isCorruption(error)) giveUp(error);
    report({ kind: 'error', id, error: describeError(error) });
  }
}

async function serve(): Promise<void> {
  const file = await openFile(settings, (text) => report({ kind: 'note', text }));
  const operations = new Operations(file, settings, {
    // After the commit's results, or the reader would fetch from the file the rows that it is about to be handed.
    changed: (state) => setImmediate(() => report({ kind: 'state', state })),
    corrupted: giveUp,
  });
  port.on('message', (request: Request) => void answer(operations, request));
}

// Left to Node, an error in the library would be printed with its 100 kB line of source.
process.on('uncaughtException', giveUp);

// V8 would spend more on optimizing SQLite's start-up than a short job takes. What stays hot is still optimized.
setFlagsFromString('--wasm-tiering-budget=2000000000');
serve().catch(giveUp);
