// The job of `csv_tail`, a buffer, a mapping and `file` in a straight line: no engine, one thread, full sync.
import { fdatasyncSync, openSync, readSync, writeSync } from 'node:fs';
import { pack } from 'msgpackr';
import sqlite from 'node-sqlite3-wasm';

const input = openSync(process.argv[2], 'r');
const batchCount = Number(process.argv[3]);
const output = openSync('out', 'a');
const store = new sqlite.Database('loop.db');
store.exec(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
  CREATE TABLE queue (id INTEGER PRIMARY KEY, record BLOB); CREATE TABLE position (id INTEGER PRIMARY KEY, at INTEGER)`);

const insert = store.prepare('INSERT INTO queue (record) VALUES (?)');
const chunk = Buffer.alloc(128 * 1024);
let names;
for (let offset = 0, length; (length = readSync(input, chunk, 0, chunk.length, offset)) > 0;) {
  const end = chunk.lastIndexOf(0x0a, length - 1);
  const records = chunk
    .toString('utf8', 0, end)
    .split('\n')
    .map((line) => line.split(','));
  names ??= records.shift();
  offset += end + 1;
  store.exec('BEGIN; DELETE FROM queue');
  for (let at = 0; at < records.length; at += batchCount) insert.run([pack(records.slice(at, at + batchCount))]);
  store.run('REPLACE INTO position VALUES (1, ?)', [offset]);
  store.exec('COMMIT');

  let text = '';
  for (const cells of records) {
    const row = {};
    for (let column = 0; column < names.length; column++) row[names[column]] = cells[column];
    row.value = Number(row.value) * 1.8 + 32;
    text += `${JSON.stringify(row)}\n`;
  }
  writeSync(output, text);
  fdatasyncSync(output);
}
insert.finalize();
store.close();
