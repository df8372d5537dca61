/** A thread for stores. SQLite's calls block, a sync above all, so they are all made here. */
import { existsSync, realpathSync, rmSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { parentPort } from 'node:worker_threads';
import { describeError, FatalError } from '../core/base/errors.ts';
import { shellWord } from '../core/base/wording.ts';
import { isCorruption, sqlite } from './file/connection.ts';
import { removeSpare } from './file/disk.ts';
import { OpenFile } from './file/open.ts';
import { Operations } from './file/operations.ts';
import type { Opening, ReadPages, Report, Request } from './protocol.ts';

async function serve({ settings, port }: Opening): Promise<void> {
  const report = (message: Report, transfer: ArrayBuffer[] = []): void => port.postMessage(message, transfer);
  let file: OpenFile | undefined;
  let operations: Operations | undefined;
  /** Requests wait for it, in order. */
  let mending: Promise<void> | undefined;

  function giveUp(error: unknown): void {
    const fatal = fatalOf(error, settings.path);
    // Closing the file would move the log into it, and it may be damaged.
    operations?.stop();
    file?.unlock();
    file = operations = undefined;
    report({ kind: 'fatal', error: fatal });
  }

  function mend(error: unknown): void {
    // The call that met the error ends first. It may be the one that closes the file.
    mending ??= nextTurn()
      .then(() => operations?.mend(error))
      .catch(giveUp)
      .finally(() => (mending = undefined));
  }

  async function answer(request: Request): Promise<void> {
    const [id, name, args] = request;
    while (mending) await mending;
    if (operations === undefined) return;
    try {
      const operation = operations[name as keyof Operations].bind(operations) as (...values: unknown[]) => unknown;
      const result = await operation(...args);
      if (name === 'close') file = operations = undefined;
      report({ kind: 'result', id, result }, name === 'read' ? [(result as ReadPages).bytes.buffer] : []);
    } catch (error) {
      if (!isCorruption(error)) return report({ kind: 'error', id, error: describeError(error) });
      mend(error);
      await answer(request);
    }
  }

  try {
    file = await OpenFile.open(settings, (note) => report({ kind: 'note', note }));
    operations = new Operations(file, settings, {
      // After the commit's results, or the reader would fetch from the file the rows that it is about to be handed.
      changed: (state) => setImmediate(() => report({ kind: 'state', state })),
      broken: mend,
    });
    port.on('message', (request: Request) => void answer(request));
  } catch (error) {
    giveUp(error);
  }
}

/** A damaged file is left with nothing of ours beside it but its log. */
function fatalOf(error: unknown, givenPath: string): string {
  if (error instanceof FatalError) return error.message;
  if (!isCorruption(error) || !existsSync(givenPath)) return `Cannot use ${givenPath}: ${describeError(error)}`;
  const path = realpathSync(givenPath);
  rmSync(`${path}.lock`, { recursive: true, force: true });
  removeSpare(path);
  return (
    `${givenPath} is damaged (${describeError(error)}). Check the disk. Tiffin salvages the file when it next runs on it, ` +
    `and \`tiffin buffer salvage ${shellWord(givenPath)} ${shellWord(`${givenPath}.saved`)}\` copies out what is readable now.`
  );
}

// SQLite does little for each page, so optimizing it would cost more time and memory than it saves. The second flag is
// read as a module loads, and other modules need it back.
setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');
sqlite();
setFlagsFromString('--wasm-dynamic-tiering');
parentPort!.on('message', (opening: Opening) => void serve(opening));
