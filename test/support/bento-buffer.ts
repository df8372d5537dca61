import { DatabaseSync } from 'node:sqlite';
import { pack } from 'msgpackr';

const number = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
const sized = (bytes: Uint8Array) => Buffer.concat([number(bytes.length), bytes]);

/** A batch as Bento stores it. */
export const bentoRow = (messages: [payload: string | Buffer, metadata: object][]) =>
  Buffer.concat([
    number(0),
    number(messages.length),
    ...messages.flatMap(([payload, metadata]) => [sized(pack(metadata)), sized(Buffer.from(payload))]),
  ]);

/** Writes a file with the table of Bento's `sqlite` buffer. */
export function writeBentoBuffer(path: string, rows: Buffer[]) {
  const database = new DatabaseSync(path);
  database.exec(`BEGIN; CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, content TEXT NOT NULL, requeue INTEGER NOT NULL)`);
  const insert = database.prepare('INSERT INTO messages (content, requeue) VALUES (?, 9223372036854775807)');
  for (const row of rows) insert.run(row);
  database.exec('COMMIT');
  database.close();
}
