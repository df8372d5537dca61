import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { jsonBytes } from '../../core/message/json-write.ts';
import { Database } from './database.ts';
import { DuplicateKey, type Statement } from './driver.ts';
import { connectionFields, databaseOf } from './fields.ts';
import { Rehearser } from './rehearsal.ts';
import { clauses, withPlaceholders } from './text.ts';

/** Hundreds of keys may be asked for at once, and PostgreSQL takes 100 clients by default. */
const MOST_CONNECTIONS = 8;

export default define({
  kind: 'cache',
  name: 'sql',
  summary: 'Keeps each value in a row of a table.',
  details: `The key column must be unique, and any other column must have a default or allow NULL. Values never expire: a
TTL is ignored. Unless \`conn_max_open\` is set, it opens at most ${MOST_CONNECTIONS} connections. See [SQL](../sql.md).`,
  config: z.strictObject({
    ...connectionFields,
    table: z.string().min(1).describe('The table, as it is written in SQL.'),
    key_column: z.string().min(1).describe('The column for keys, of a text type.'),
    value_column: z.string().min(1).describe('The column for values, of a binary or text type.'),
    set_suffix: z
      .string()
      .default('')
      .describe('Turns the INSERT of `set` into an upsert. Without it, setting a key that exists fails.'),
  }),
  target: databaseOf,
  create(config, context) {
    const { table, key_column, value_column, set_suffix } = config;
    const { stopped } = context;
    const database = new Database(
      { ...config, conn_max_open: config.conn_max_open || MOST_CONNECTIONS },
      context,
      'write',
    );
    const sql = (...parts: string[]): string => withPlaceholders(clauses(...parts), database.dialect);
    const insertText = `INSERT INTO ${table} (${key_column}, ${value_column}) VALUES (?, ?)`;
    const insert = sql(insertText);
    const upsert = sql(insertText, set_suffix);
    const select = sql(`SELECT ${value_column} FROM ${table} WHERE ${key_column} = ?`);
    const remove = sql(`DELETE FROM ${table} WHERE ${key_column} = ?`);
    const witness = new Rehearser(database).witness((statement: Statement) => statement);
    const store = (statement: Statement): Promise<void> =>
      witness.ask(statement, stopped, () => database.execute(statement, stopped));
    return {
      async get(key) {
        const [cell] = await database.cells({ sql: select, args: [key] }, stopped);
        if (cell === undefined || cell instanceof Uint8Array) return cell;
        return typeof cell === 'string' || cell === null ? Buffer.from(cell ?? '') : jsonBytes(cell);
      },
      set: (key, value) => store({ sql: upsert, args: [key, value] }),
      async add(key, value) {
        try {
          await store({ sql: insert, args: [key, value] });
          return true;
        } catch (error) {
          if (error instanceof DuplicateKey) return false;
          throw error;
        }
      },
      delete: (key) => database.execute({ sql: remove, args: [key] }, stopped),
      check: () => database.ping(stopped),
      close: () => database.close(),
    };
  },
});
