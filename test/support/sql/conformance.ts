/** What every SQL driver must do, tried through the real program. */
import { describe, expect, test } from 'vitest';
import { cacheConformance } from '../cache-conformance.ts';
import { eventually, workspace } from '../tiffin.ts';
import { COLUMN_TYPES } from './column-types.ts';
import { range, type TestDatabase } from './databases.ts';

const jsonLines = (items: readonly unknown[]) => items.map((item) => `${JSON.stringify(item)}\n`).join('');
const FROM_FILE = { file: { paths: ['in.jsonl'] } };
const REFUSED = { file: { path: 'refused' }, processors: [{ mapping: 'root = [this.index(0), @fallback_error]' }] };

export function sqlConformance(db: TestDatabase) {
  const mark = (place: number) => (db.driver === 'postgres' ? `$${place}` : '?');
  const upsert = (key: string, column: string, value: string) =>
    db.driver === 'mysql'
      ? `ON DUPLICATE KEY UPDATE ${column} = ${value.replace('NEW', `VALUES(${column})`)}`
      : `ON CONFLICT (${key}) DO UPDATE SET ${column} = ${value.replace('NEW', `excluded.${column}`)}`;
  const select = (table: string, fields = {}) => ({
    sql_select: { ...db.connection, table, columns: ['*'], ...fields },
  });
  const insert = (table: string, columns: string[], fields = {}) => ({
    sql_insert: { ...db.connection, table, columns, args_mapping: 'root = this', ...fields },
  });

  /** Gives the first item and the reason of each message that was refused. */
  async function write(messages: readonly unknown[], output: object) {
    const space = workspace({ 'in.jsonl': jsonLines(messages) });
    const { code, log } = await space.run({ input: FROM_FILE, output: { fallback: [output, REFUSED] } });
    expect(code, log).toBe(0);
    return space.lines('refused').map((line) => JSON.parse(line));
  }

  test('reads each column type, and writes it back unchanged', async () => {
    const cases = COLUMN_TYPES[db.driver];
    const names = cases.map((_, index) => `c${String(index).padStart(2, '0')}`);
    const definition = cases.map(([type], index) => `${names[index]} ${type}`).join();
    const [source, copy] = [await db.table(definition), await db.table(definition)];
    const row = `(${cases.map(([, literal]) => literal).join()})`;
    await db.run(`INSERT INTO ${source.name} VALUES ${Array(20).fill(row).join()}`);

    // Without a suffix PostgreSQL gets a COPY, and with one an INSERT.
    const args_mapping = `root = [${names.map((name) => `this.${name}`).join()}]`;
    const outputs = ['', '-- plain'].map((suffix) => insert(copy.name, names, { args_mapping, suffix }));
    const copied = await workspace().run({ input: select(source.name), output: { broker: { outputs } } });
    expect(copied.code, copied.log).toBe(0);

    const { lines } = await workspace().run({
      input: { sequence: { inputs: [select(source.name), select(copy.name)] } },
      pipeline: { processors: [{ mapping: 'root = [this, this.map_each(cell -> cell.value.type()), @]' }] },
    });
    const object = (values: string[]) => `{${values.map((value, index) => `"${names[index]}":${value}`).join()}}`;
    const expected = `[${object(cases.map(([, , json]) => json))},${object(cases.map(([, , , kind]) => `"${kind}"`))},{}]`;
    expect(lines).toEqual(Array(60).fill(expected));
  });

  test('keeps both of two columns that have one name, in every reader', async () => {
    const reading = await db.table('id INTEGER, ts VARCHAR(30)', [[1, '2026-06-01T06:00:00Z']]);
    const sensor = await db.table('id INTEGER, ts VARCHAR(30)', [[2, '2020-01-01T00:00:00Z']]);
    const join = `${reading.name} r CROSS JOIN ${sensor.name} s`;
    const item = {
      name: 'joined',
      query: `SELECT * FROM ${join} WHERE r.ts > @StartTime AND r.ts < @EndTime`,
      start_time: '2026-01-01T00:00:00Z',
      datetime_fields: [{ field: 'ts', reference: true, type: 'iso_string' }],
    };
    const inputs = [
      select(join),
      select(join, { columns: ['r.*', 's.*'], cursor: { columns: ['r.id'] } }),
      { sql_poll: { ...db.connection, items: [item] } },
    ];
    const lookUp = { branch: { processors: [select(join)], result_map: 'root = [root, this.index(0)]' } };
    const { lines, log } = await workspace().run({ input: { broker: { inputs } }, pipeline: { processors: [lookUp] } });
    const row = '{"id":1,"id_2":2,"ts":"2026-06-01T06:00:00Z","ts_2":"2020-01-01T00:00:00Z"}';
    expect(lines, log).toEqual(Array(3).fill(`[${row},${row}]`));
  });

  test('streams more rows than fit in a statement from one table into another', async () => {
    const source = await db.table(
      'id INTEGER, v TEXT',
      range(10_000).map((id) => [id, 'x'.repeat(300)]),
    );
    await db.run(`INSERT INTO ${source.name} SELECT id + 10000, v FROM ${source.name}`);
    await db.run(`INSERT INTO ${source.name} SELECT id + 20000, v FROM ${source.name}`);
    const copy = await db.table('id INTEGER PRIMARY KEY, v TEXT');
    const { code, log } = await workspace().run({
      input: select(source.name, { where: "id > ? AND v <> '?'", args_mapping: 'root = [1]', suffix: 'ORDER BY id' }),
      output: insert(copy.name, ['id', 'v'], { args_mapping: 'root = [this.id, this.v]', suffix: '-- plain' }),
    });
    expect(code, log).toBe(0);
    expect((await copy.rows('COUNT(*), MIN(id), MAX(id)'))[0].map(Number)).toEqual([39_999, 2, 40_000]);
  });

  test.each(['sql_insert', 'sql_raw'])('%s binds values, and refuses only the rows at fault', async (kind) => {
    const table = await db.table(
      'id INTEGER PRIMARY KEY, v VARCHAR(60) NOT NULL, n INTEGER CHECK (n BETWEEN 0 AND 99)',
    );
    const hostile = `'); DROP TABLE ${table.name}; -- ? $1 \\`;
    const good = range(30).map((id) => [id, hostile, id]);
    const bad = [[3, 'taken', 0], [41, null, 0], [42, 'check', 100], [43, 'type', 'abc'], [44, {}, 0], [45]];
    const query = `INSERT INTO ${table.name} VALUES (${mark(1)}, ${mark(2)}, ${mark(3)})`;
    const raw = { sql_raw: { ...db.connection, query, args_mapping: 'root = this' } };
    const output = kind === 'sql_raw' ? raw : insert(table.name, ['id', 'v', 'n']);
    const refused = await write([...good.slice(0, 15), ...bad, ...good.slice(15)], output);
    expect(await table.rows()).toEqual(good);
    expect(Object.fromEntries(refused)).toEqual({
      3: expect.stringMatching(/duplicate|unique/i),
      41: expect.stringMatching(/null/i),
      42: expect.stringMatching(/constraint/i),
      43: expect.stringMatching(/integer|constraint/i),
      44: expect.stringContaining('is an object; add .string()'),
      45: expect.stringMatching(/1 (?:values|parameters)/),
    });
  });

  test('applies every upsert of one key, in order', async () => {
    const table = await db.table('id INTEGER PRIMARY KEY, v TEXT');
    const joined = db.driver === 'mysql' ? 'CONCAT(v, NEW)' : `${table.name}.v || NEW`;
    const messages = [
      [1, 'a'],
      [2, 'x'],
      [1, 'b'],
      [1, 'c'],
    ];
    expect(await write(messages, insert(table.name, ['id', 'v'], { suffix: upsert('id', 'v', joined) }))).toEqual([]);
    expect(await table.rows()).toEqual([
      [1, 'abc'],
      [2, 'x'],
    ]);
  });

  test('takes a missing table for an outage, and delivers once it is there', async () => {
    const space = workspace({ 'in.jsonl': jsonLines(range(10).map((id) => [id])) });
    const job = space.start({
      input: FROM_FILE,
      buffer: { sqlite: { path: 'buffer.db' } },
      output: insert('later', ['id']),
    });
    await eventually(() => expect(job.log()).toMatch(/Cannot write.*later/));
    await db.run('CREATE TABLE later (id INTEGER)');
    expect((await job.exited).code).toBe(0);
    expect((await db.run('SELECT id FROM later ORDER BY id')).flat()).toEqual(range(10));
  });

  test('runs init files and then the init statement, and only warns of one that fails', async () => {
    const space = workspace({
      'init/1.sql': '\uFEFFCREATE TABLE made (id INTEGER)',
      'init/2.sql': 'BEGIN; SELECT * FROM nowhere; COMMIT',
      'init/10.sql': 'INSERT INTO made VALUES (1)',
    });
    const init = {
      init_files: ['init/*.sql'],
      init_statement: 'UPDATE made SET id = id + 1',
      conn_max_life_time: '1ms',
    };
    const query = `SELECT id FROM made WHERE id > ${mark(1)}`;
    const { lines, log } = await space.run({
      input: { sql_raw: { ...db.connection, ...init, query, args_mapping: 'root = [0]' } },
    });
    expect(lines).toEqual(['{"id":2}']);
    expect(log).toContain('Failed to run init/2.sql');
  });

  test('look-ups that share a round trip each get their own rows, and one that fails spoils no other', async () => {
    const { name } = await db.table(
      'id INTEGER, v INTEGER',
      range(600).flatMap((id) => range(id % 3).map((v) => [id, v])),
    );
    // Of these servers, only PostgreSQL objects to text where a number belongs.
    const isBad = (id: number) => db.driver === 'postgres' && id % 250 === 0;
    const space = workspace({ 'in.jsonl': jsonLines(range(600).map((id) => [isBad(id) ? 'x' : id])) });
    const lookUp = select(name, { where: 'id = ?', suffix: 'ORDER BY v', args_mapping: 'root = this' });
    const { lines, log } = await space.run({
      input: FROM_FILE,
      pipeline: { processors: [lookUp, { catch: [{ mapping: 'root = ["failed"]' }] }] },
    });
    expect(
      lines.map((line) => JSON.parse(line)),
      log,
    ).toEqual(range(600).map((id) => (isBad(id) ? ['failed'] : range(id % 3).map((v) => ({ id, v })))));
  });

  test('dedupe on the sql cache stores the keys of a whole page', async () => {
    const { name, rows } = await db.table('k VARCHAR(20) PRIMARY KEY, v TEXT');
    const space = workspace({ 'in.jsonl': jsonLines([...range(1000), ...range(1000)]) });
    const { lines, log } = await space.run({
      input: FROM_FILE,
      pipeline: { processors: [{ dedupe: { cache: 'seen', key: '${! content() }' } }] },
      cache_resources: [{ label: 'seen', sql: { ...db.connection, table: name, key_column: 'k', value_column: 'v' } }],
    });
    expect(lines, log).toEqual(range(1000).map(String));
    expect(await rows(), log).toHaveLength(1000);
  });

  test('processors insert, look up and flag', async () => {
    const { name, rows } = await db.table('id INTEGER PRIMARY KEY, v TEXT');
    const { driver, dsn } = db.connection;
    const id = { args_mapping: 'root = [this.id]' };
    const shown = (key: string, processor: object) => ({
      branch: {
        processors: [processor, { mapping: 'root = [error() | this]' }, { catch: [] }],
        result_map: `root.${key} = this.index(0)`,
      },
    });
    const adding = insert(name, ['id', 'v'], { args_mapping: 'root = [this.id, "a"]' });
    const update = `UPDATE ${name} SET v = 'b' WHERE id = ${mark(1)}`;
    const lookUp = { driver, data_source_name: dsn, query: `SELECT id FROM ${name}`, result_codec: 'json_array' };
    const dynamic = {
      ...db.connection,
      query: `SELECT v FROM ${name} WHERE id = \${! this.id }`,
      unsafe_dynamic_query: true,
    };
    const { lines, log } = await workspace().run({
      input: { generate: { count: 1, mapping: 'root.id = 7' } },
      pipeline: {
        processors: [
          adding,
          { sql_raw: { ...db.connection, ...id, query: update, exec_only: true } },
          shown('again', adding),
          shown('found', select(name, { ...id, where: 'id = ?' })),
          shown('none', select(name, { ...id, where: 'id < ?' })),
          shown('dynamic', { sql_raw: dynamic }),
          shown('older', { sql: lookUp }),
          shown('missing', select('nowhere')),
        ],
      },
    });
    expect(JSON.parse(lines[0]), log).toEqual({
      id: 7,
      again: expect.stringMatching(/duplicate|unique/i),
      found: [{ id: 7, v: 'b' }],
      none: [],
      dynamic: [{ v: 'b' }],
      older: [{ id: 7 }],
      missing: expect.stringContaining('nowhere'),
    });
    expect(await rows()).toEqual([[7, 'b']]);
  });

  test('refuses a message that makes a dynamic query malformed, or leaves a transaction open', async () => {
    const table = await db.table('id INTEGER');
    const add = (value: string) => [`INSERT INTO ${table.name} VALUES (${value})`];
    const output = { sql_raw: { ...db.connection, query: '${! this.index(0) }', unsafe_dynamic_query: true } };
    const refused = await write([add('1'), add(')('), ['BEGIN'], add('2')], output);
    expect(refused).toEqual([
      [add(')(')[0], expect.stringContaining('syntax')],
      ['BEGIN', expect.stringContaining('did not commit')],
    ]);
    expect((await table.rows()).flat()).toEqual([1, 2]);
  });

  describe('as a cache', () => {
    const key = db.driver === 'mysql' ? 'VARCHAR(200) COLLATE utf8mb4_bin' : 'TEXT';
    const cache = async () => {
      const { name } = await db.table(`k ${key} PRIMARY KEY, v ${db.driver === 'postgres' ? 'BYTEA' : 'BLOB'}`);
      const set_suffix = upsert('k', 'v', 'NEW');
      return { sql: { ...db.connection, table: name, key_column: 'k', value_column: 'v', set_suffix } };
    };
    cacheConformance(cache, { expires: false, persists: true });
  });
}
