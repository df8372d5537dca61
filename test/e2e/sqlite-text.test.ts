import { DatabaseSync } from 'node:sqlite';
import { expect, it } from 'vitest';
import { eventually, workspace } from '../support/tiffin.ts';

it('reads SQLite text that holds a NUL whole, in order, and follows a change of the table', async () => {
  const folder = workspace();
  const database = new DatabaseSync(folder.path('a.db'), { timeout: 10_000 });
  database.exec(
    `CREATE TABLE t (id, note); INSERT INTO t VALUES (1, 'a' || char(0) || 'é"'), (2, x'6100'), (3, 'plain')`,
  );
  const sql_raw = { driver: 'sqlite', dsn: 'a.db', query: 'SELECT * FROM t ORDER BY id DESC -- newest first' };
  const running = folder.start({ pipeline: { processors: [{ sql_raw }] } });

  running.child.stdin.write('x\n');
  await eventually(() => expect(running.lines()).toHaveLength(1));
  database.exec('ALTER TABLE t RENAME note TO text; ALTER TABLE t ADD more; DELETE FROM t WHERE id > 1');
  running.child.stdin.end('x\n');
  expect((await running.exited).lines.map((line) => JSON.parse(line))).toEqual([
    [
      { id: 3, note: 'plain' },
      { id: 2, note: 'YQA=' },
      { id: 1, note: 'a\0é"' },
    ],
    [{ id: 1, text: 'a\0é"', more: null }],
  ]);
});

it('reads such text whole from a RETURNING clause', async () => {
  const sql_raw = {
    driver: 'sqlite',
    dsn: ':memory:',
    init_statement: 'CREATE TABLE t (id INTEGER PRIMARY KEY, "a note")',
    query: `INSERT INTO t ("a note") VALUES (?), ('plain') RETURNING id + 1 next, *, coalesce("a note", ',') || ? AS more`,
    args_mapping: 'root = ["a\\u0000b", "!"]',
  };
  const { lines, log } = await workspace().run({ pipeline: { processors: [{ sql_raw }] } }, { stdin: 'x\n' });
  expect(JSON.parse(lines[0]), log).toEqual([
    { next: 2, id: 1, 'a note': 'a\0b', more: 'a\0b!' },
    { next: 3, id: 2, 'a note': 'plain', more: 'plain!' },
  ]);
});
