import { asBuffer } from '../../core/base/bytes.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import { counted } from '../../core/base/wording.ts';
import type { OperatedFile } from '../../store/operated.ts';
import { messageFacts, messageLines, unpacked } from './messages.ts';
import { asJson, confirm, print, report, timeOf, type Printing } from './terminal.ts';

export async function peek(file: OperatedFile, { json, limit }: Printing & { limit: number }): Promise<void> {
  const { oldestId, nextId } = await file.call('state');
  if (oldestId === nextId && !json) await print(['The backlog is empty.']);
  let [left, damaged] = [limit, 0];
  for (let from = oldestId; from < nextId && left > 0;) {
    const read = await file.call('read', from, nextId);
    const bytes = asBuffer(read.bytes);
    const lines: string[] = [];
    for (const { id: row, storedAt, record } of read.pages) {
      const stored_at = timeOf(storedAt);
      const batch = file.records.readPage(bytes.subarray(...record)).batches.flat();
      for (const message of unpacked(batch).slice(0, left)) {
        if (json) lines.push(asJson({ row, stored_at, ...messageFacts(message) }));
        else lines.push(`Row ${row}, stored ${stored_at}`, ...messageLines(message));
        left--;
      }
    }
    for (const { id, reason } of read.damaged) console.error(`Row ${id} cannot be read: ${reason}`);
    damaged += read.damaged.length;
    if (!(await print(lines))) return;
    from = read.next;
  }
  if (damaged > 0) throw new ExpectedError(`${counted(damaged, 'row')} could not be read.`);
}

export function exportAll(file: OperatedFile): Promise<void> {
  return peek(file, { json: true, limit: Infinity });
}

/** What arrives after the question is asked is kept. */
export async function purge(file: OperatedFile, options: Printing & { yes?: boolean }): Promise<void> {
  const { messages, nextId } = await file.call('state');
  if (messages > 0) await confirm(`Delete ${counted(messages, 'undelivered message')} from ${file.path}?`, options);
  let purged = 0;
  for (let some = Infinity; some > 0; purged += some) some = await file.call('purge', nextId);
  await report(options, { purged }, `Deleted ${counted(purged, 'message')}.`);
}
