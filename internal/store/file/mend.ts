/**
 * Replaces a damaged file with what can be read of it. The damaged one gets a second name first, and loses its own last,
 * in one rename. So a kill at any point leaves either the job to be redone, or both files.
 */
import { existsSync, statSync } from 'node:fs';
import { copyFile, link } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { describeError, FatalError } from '../../core/base/errors.ts';
import { syncFolder } from '../../core/base/files.ts';
import { counted, formatBytes, shellWord } from '../../core/base/wording.ts';
import type { Note, Totals } from '../protocol.ts';
import { buildStore, replaceFile } from './build.ts';
import { Disk } from './disk.ts';
import { copyReadable, describeLosses } from './salvage.ts';

const SUFFIXES = ['', '-wal'];

/** `lock` is the damaged file's, and the new one's is returned. `known` are its totals, if it has been open. */
export async function mend(path: string, lock: number, note: (note: Note) => void, known?: Totals): Promise<number> {
  requireRoom(path);
  const kept = keptName(path);
  let outcome!: Note;
  const newLock = await replaceFile(path, async (draft) => {
    buildStore(draft, (tables) => {
      const salvaged = copyReadable(lock, path, tables, known);
      const losses = describeLosses(salvaged);
      const text = [
        `${path} was damaged, and has been rebuilt with ${counted(salvaged.messages, 'message')}.`,
        ...(losses.length > 0 ? losses : ['Nothing is missing.']),
        `The damaged file is kept as ${kept} until you delete it. Check the disk.`,
      ].join(' ');
      outcome = { text, level: losses.length > 0 ? 'loss' : 'warn' };
      // A line in the log could be lost to a kill, or go unseen.
      const notice = { stage: 'buffer', component: 'salvage', reason: text } as const;
      if (losses.length > 0) tables.letters.add(notice, { messages: 0, record: new Uint8Array() });
    });
    for (const suffix of SUFFIXES) await keep(path + suffix, kept + suffix);
    await syncFolder(dirname(path));
  }).catch((error: unknown) => {
    throw error instanceof FatalError ? error : cannotMend(path, describeError(error));
  });
  note(outcome);
  return newLock;
}

function requireRoom(path: string): void {
  const needed = SUFFIXES.reduce(
    (sum, suffix) => sum + (statSync(path + suffix, { throwIfNoEntry: false })?.size ?? 0),
    0,
  );
  const { free } = new Disk(path, undefined, false);
  if (free < needed)
    throw cannotMend(path, `that needs ${formatBytes(needed)} of room, and ${formatBytes(free)} is free`);
}

function cannotMend(path: string, why: string): FatalError {
  return new FatalError(
    `${path} is damaged, and cannot be rebuilt where it is: ${why}. Make room on its disk and start Tiffin again, or run ` +
      `\`tiffin buffer salvage ${shellWord(resolve(path))} saved.db\` in a folder on another disk, and use that file in its place.`,
  );
}

/** Never that of an earlier damaged file. An attempt that was killed may have given this one its name already. */
function keptName(path: string): string {
  let kept = `${path}.damaged`;
  for (let count = 2; existsSync(kept) && !isSameFile(path, kept); count++) kept = `${path}.damaged.${count}`;
  return kept;
}

async function keep(path: string, kept: string): Promise<void> {
  if (!existsSync(path) || isSameFile(path, kept)) return;
  // FAT has no hard links.
  await link(path, kept).catch(() => copyFile(path, kept));
}

function isSameFile(path: string, other: string): boolean {
  return statSync(path, { bigint: true }).ino === statSync(other, { bigint: true, throwIfNoEntry: false })?.ino;
}
