/**
 * Takes over the backlog of a buffer file that Bento wrote. Its `messages` table has a row for each batch: a version of
 * 0 and a count, then for each message its metadata as MessagePack and its payload, each after its length. All of these
 * numbers have 32 bits, big-endian.
 *
 * The original is only ever copied. It is replaced last, in one rename, so a kill at any point leaves the job to be redone.
 */
import { closeSync, constants, copyFileSync, existsSync, fsyncSync, openSync, renameSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { asBuffer, ByteWriter } from '../../core/base/bytes.ts';
import { describeError, FatalError, Refusal } from '../../core/base/errors.ts';
import { syncFolder } from '../../core/base/files.ts';
import { counted } from '../../core/base/wording.ts';
import { Message, NO_METADATA, type Batch } from '../../core/message/message.ts';
import { isObject } from '../../core/message/value.ts';
import { parseBuffer, type ByteReader, type Reading } from '../../formats/byte-reader.ts';
import { parseMsgpack } from '../../formats/msgpack.ts';
import { seal } from '../envelope.ts';
import { Records } from '../record.ts';
import { buildStore, removeDatabase } from './build.ts';
import type { Tables } from './tables.ts';

/** Fills `draft` from the file at `path`, and keeps a copy of that. Returns a line for the log. */
export async function importBento(path: string, draft: string): Promise<string> {
  const copy = `${path}.importing`;
  let summary = '';
  try {
    removeDatabase(copy);
    // Bento may have been killed in a transaction. The native driver rolls that back, in the copy.
    for (const suffix of ['', '-journal', '-wal']) {
      if (existsSync(path + suffix)) copyFileSync(path + suffix, copy + suffix, constants.COPYFILE_FICLONE);
    }
    buildStore(draft, (tables) => {
      copyRows(copy, tables);
      const { messages, deadLetters } = tables.totals;
      summary = counted(messages, 'message');
      if (deadLetters > 0) summary += `, and ${counted(deadLetters, 'unreadable row')} as dead letters,`;
    });
  } catch (error) {
    removeDatabase(copy);
    throw new FatalError(`Cannot import Bento's buffer ${path}, which was left untouched: ${describeError(error)}`);
  }
  return `Imported ${summary} from Bento's buffer. The original is kept as ${await keep(copy, path)}.`;
}

function copyRows(from: string, tables: Tables): void {
  const records = new Records();
  const out = new ByteWriter();
  function sealed(batch: Batch): { messages: number; record: Buffer } {
    out.length = 0;
    records.writePage(out, { batches: [batch] }, 'exact');
    return { messages: batch.length, record: seal(out.view()) };
  }

  const database = new DatabaseSync(from);
  try {
    const rows = database.prepare('SELECT id, CAST(content AS BLOB) AS content FROM messages ORDER BY id');
    for (const { id, content } of rows.iterate() as Iterable<{ id: number; content: Uint8Array }>) {
      let batch: Batch;
      try {
        batch = [...parseBuffer(messagesOfRow, content)];
      } catch (error) {
        const reason = `row ${id} of Bento's buffer cannot be read: ${describeError(error)}`;
        tables.letters.add({ stage: 'input', component: 'bento', reason }, sealed([Message.of(asBuffer(content))]));
        continue;
      }
      if (batch.length > 0) tables.queue.insert(sealed(batch));
    }
  } finally {
    database.close();
  }
}

function* messagesOfRow(input: ByteReader): Generator<Message | undefined, void> {
  if ((yield* number(input)) !== 0) throw new Refusal('its version is not known');
  for (let left = yield* number(input); left > 0; left--) {
    const metadata = parseMsgpack(yield* input.take(yield* number(input))) ?? NO_METADATA;
    if (!isObject(metadata)) throw new Refusal('its metadata is not an object');
    yield Message.of(yield* input.take(yield* number(input)), metadata);
  }
  if (yield* input.has(1)) throw new Refusal('other data follows its messages');
}

function* number(input: ByteReader): Reading<number> {
  return (yield* input.take(4)).readUInt32BE();
}

/** Returns the name that the copy is kept under. It never replaces an earlier one. */
async function keep(copy: string, path: string): Promise<string> {
  let kept = `${path}.bento`;
  for (let count = 2; existsSync(kept); count++) kept = `${path}.bento.${count}`;
  const descriptor = openSync(copy, 'r+');
  fsyncSync(descriptor);
  closeSync(descriptor);
  renameSync(copy, kept);
  await syncFolder(dirname(path));
  return kept;
}
