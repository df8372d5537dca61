import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { describeError, ExpectedError } from '../../core/base/errors.ts';
import { counted } from '../../core/base/wording.ts';
import { describeLosses, salvage as copyReadable } from '../../store/file/salvage.ts';
import type { OperatedFile } from '../../store/operated.ts';
import { report, type Printing } from './terminal.ts';

export async function backup(file: OperatedFile, to: string, options: Printing): Promise<void> {
  requireNew(to);
  const { messages, deadLetters } = await file.call('backup', resolve(to));
  const held = `${counted(messages, 'message')} and ${counted(deadLetters, 'dead letter')}`;
  await report(options, { path: to, messages, dead_letters: deadLetters }, `Wrote ${to}, with ${held}.`);
}

export async function salvage(path: string, to: string, options: Printing): Promise<void> {
  if (!existsSync(path)) throw new ExpectedError(`${path} does not exist.`);
  requireNew(to);
  const salvaged = await copyReadable(path, to).catch((error: unknown) =>
    Promise.reject(new ExpectedError(describeError(error))),
  );
  const { messages, positions, deadLetters, damagedRows, missingMessages } = salvaged;
  const held = `${counted(messages, 'message')}, ${counted(positions, 'position')} and ${counted(deadLetters, 'dead letter')}`;
  const lines = [`Wrote ${to}, with ${held}.`];
  if (damagedRows > 0) lines.push(`Among the dead letters: ${counted(damagedRows, 'row')} whose checksum fails.`);
  lines.push(...describeLosses(salvaged));
  const facts = { messages, positions, dead_letters: deadLetters, damaged_rows: damagedRows };
  await report(options, { path: to, ...facts, missing_messages: missingMessages ?? null }, ...lines);
}

function requireNew(path: string): void {
  if (existsSync(path)) throw new ExpectedError(`${path} exists already. Name a new file.`);
  if (!existsSync(dirname(path))) throw new ExpectedError(`The folder ${dirname(path)} does not exist.`);
}
