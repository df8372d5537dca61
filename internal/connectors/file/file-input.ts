/** Reads files once, one after another, through a scanner. */
import { stat, unlink } from 'node:fs/promises';
import { z } from 'zod';
import { describeError, errorCode } from '../../core/base/errors.ts';
import { KIB, MIB } from '../../core/base/units.ts';
import type { Context } from '../../core/component/context.ts';
import type { Input, Scanner } from '../../core/component/contracts.ts';
import { autoReplayNacks } from '../../core/component/fields.ts';
import type { Ack, Emit } from '../../core/component/transaction.ts';
import { countMessages } from '../../core/message/message.ts';
import { compareText } from '../../core/message/value.ts';
import { Timestamp } from '../../core/time/timestamp.ts';
import { emitPages, PAGE_MESSAGES } from '../../formats/scan/scanning.ts';
import { FileOpener, type FileStats, type OpenFile } from './open-file.ts';
import { expand } from './paths.ts';

/** Reads grow while they give few messages, so that long records do not cost a read and a transaction each. */
const CHUNK_BYTES = { least: 96 * KIB, most: MIB };

export const fileFields = {
  paths: z.array(z.string()).describe('Files to read in turn. `*`, `?`, `[a-z]` and `**` are patterns.'),
  delete_on_finish: z
    .boolean()
    .default(false)
    .describe('Delete each file once all of it is delivered. One that had a bad row, or has changed since, is kept.'),
  auto_replay_nacks: autoReplayNacks,
};

export function fileInput(
  config: z.output<z.ZodObject<typeof fileFields>>,
  scanner: Scanner,
  batchSize: number,
  context: Context,
): Input {
  let paths: string[] | undefined;
  let done = 0;
  const deletions = new Set<Promise<void>>();

  function remove(path: string, asRead: FileStats): void {
    const deletion = removeUnchanged(path, asRead)
      .catch((error: unknown) => context.log.warn(`${path} was not deleted: ${describeError(error)}`))
      .finally(() => deletions.delete(deletion));
    deletions.add(deletion);
  }

  async function readFile(path: string, file: OpenFile, emit: Emit, signal: AbortSignal): Promise<void> {
    const { stats } = file;
    const seconds = Math.floor(stats.mtimeMs / 1000);
    const modified = new Timestamp(seconds, 0, -60 * new Date(stats.mtimeMs).getTimezoneOffset());
    const metadata = { path, mod_time: modified.toString(), mod_time_unix: seconds };
    let unsettled = 1;
    let deletable = config.delete_on_finish;
    const ack: Ack = (failures) => {
      if (failures) deletable = false;
      if (--unsettled === 0 && deletable) remove(path, stats);
    };
    let chunkBytes = CHUNK_BYTES.least;
    const chunks = file.chunks(() => chunkBytes);
    await emitPages(scanner.scan(chunks, { name: path, metadata }), {
      emit,
      signal,
      batchSize,
      nextAck({ batches, progress }) {
        // As values, wide rows take many times the room of their text, and a large page of them outlives the young heap.
        const isSparse =
          batchSize === 1 && !batches[0]?.[0]?.isStructured && countMessages(batches) < PAGE_MESSAGES / 4;
        chunkBytes = isSparse
          ? Math.min(chunkBytes * 2, CHUNK_BYTES.most)
          : Math.max(chunkBytes >> 1, CHUNK_BYTES.least);
        if (progress) deletable = false;
        unsettled++;
        return ack;
      },
    });
    if (!signal.aborted) ack();
  }

  /** A path that was named is waited for, by way of reconnecting. One that only matched a pattern is not. */
  const isAwaited = (path: string, error: unknown): boolean =>
    errorCode(error) === 'ENOENT' && config.paths.includes(path);

  async function readNext(path: string, opener: FileOpener, emit: Emit, signal: AbortSignal): Promise<void> {
    let file: OpenFile | undefined;
    try {
      file = await opener.next();
      await readFile(path, file, emit, signal);
    } catch (error) {
      if (isAwaited(path, error)) throw error;
      context.incomplete(`${path} was not read to its end: ${describeError(error)}`);
    } finally {
      await file?.close();
    }
  }

  return {
    replayNacks: config.auto_replay_nacks,
    async connect() {
      paths ??= await listFiles(config.paths);
      const path = paths[done];
      if (path !== undefined && config.paths.includes(path)) await stat(path);
    },
    async run(emit, signal) {
      const opener = new FileOpener(paths!, done);
      try {
        for (; done < paths!.length && !signal.aborted; done++) await readNext(paths![done]!, opener, emit, signal);
      } finally {
        opener.close();
      }
    },
    async close() {
      await Promise.all(deletions);
    },
  };
}

async function listFiles(patterns: readonly string[]): Promise<string[]> {
  const matches = await Promise.all(patterns.map(async (pattern) => (await expand(pattern)).sort(compareText)));
  return [...new Set(matches.flat())];
}

async function removeUnchanged(path: string, asRead: FileStats): Promise<void> {
  const { ino, size, mtimeMs } = await stat(path);
  if (ino !== asRead.ino || size !== asRead.size || mtimeMs !== asRead.mtimeMs) {
    throw new Error('it has changed since it was opened');
  }
  await unlink(path);
}
