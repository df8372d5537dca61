/** How `sql_table` makes, extends and fills a table, on every driver. */
import { expect, test } from 'vitest';
import { uniqueName } from '../broker-clients.ts';
import { bufferSpace, OPEN_INPUT } from '../buffer.ts';
import { eventually, workspace } from '../tiffin.ts';
import { COLUMN_TYPES } from './column-types.ts';
import { range, type TestDatabase } from './databases.ts';

const BUFFER = { sqlite: { path: 'buffer.db' } };

export function tableScenarios(db: TestDatabase) {
  const into = (table: string, fields = {}) => ({ sql_table: { ...db.connection, table, ...fields } });
  const quoted = (name: string) =>
    db.driver === 'mysql' ? `\`${name.replaceAll('`', '``')}\`` : `"${name.replaceAll('"', '""')}"`;
  const byDriver = <T>(postgres: T, mysql: T, sqlite: T) => ({ postgres, mysql, sqlite })[db.driver];

  async function columnsOf(table: string) {
    const sql = byDriver(
      `SELECT column_name, data_type FROM information_schema.columns WHERE table_name = '${table}' ORDER BY ordinal_position`,
      `SELECT column_name, data_type FROM information_schema.columns WHERE table_name = '${table}' ORDER BY ordinal_position`,
      `SELECT name, lower(type) FROM pragma_table_info('${table}')`,
    );
    return (await db.run(sql)) as [string, string][];
  }
  const namesIn = async (table: string) => (await columnsOf(table)).map(([name]) => name);

  /** Each row as the database's own text. */
  async function textOf(table: string, ...columns: string[]) {
    const cast = (name: string) => `CAST(${quoted(name)} AS ${byDriver('text', 'CHAR', 'text')})`;
    return db.run(`SELECT ${columns.map(cast).join()} FROM ${quoted(table)} ORDER BY 1`);
  }

  /** Sends JSON lines through the buffer, and gives the reasons of the dead letters. */
  async function write(lines: readonly (string | object)[], output: object, more = {}) {
    const stdin = lines.map((line) => `${typeof line === 'string' ? line : JSON.stringify(line)}\n`).join('');
    const space = bufferSpace();
    const { code, log } = await space.run({ input: OPEN_INPUT, buffer: BUFFER, output, ...more }, { stdin });
    const refused = code === 0 ? [] : (await space.json('dead', 'show', 'buffer.db')).map(({ error }) => error);
    expect(code, log).toBe(refused.length > 0 ? 1 : 0);
    return { refused, log };
  }

  test('makes a table from declared CSV columns, in the order of the file, and guesses no number in text', async () => {
    const table = uniqueName();
    const space = workspace({
      'a.csv': 'zip,at,count,value,on,note\n007,2026-03-05 06:00:00.123456,9007199254740993,2,true,\n',
    });
    const columns = { at: 'timestamp', count: 'integer', value: 'number', on: 'boolean' };
    const tiffin = space.start({
      input: { csv_tail: { paths: ['a.csv'], columns } },
      buffer: {
        sqlite: {
          path: 'buffer.db',
          pre_processors: [{ archive: { format: 'binary' } }, { compress: { algorithm: 'gzip' } }],
          post_processors: [{ decompress: { algorithm: 'gzip' } }, { unarchive: { format: 'binary' } }],
        },
      },
      pipeline: { processors: [{ mapping: 'root = this\nroot.added = 1.5' }] },
      output: into(table),
    });
    await eventually(async () => expect(await textOf(table, 'zip'), tiffin.log()).toEqual([['007']]));
    expect(await namesIn(table)).toEqual(['zip', 'at', 'count', 'value', 'on', 'note', 'added']);
    expect((await columnsOf(table)).map(([, type]) => type).join()).toBe(
      byDriver(
        'text,timestamp with time zone,bigint,double precision,boolean,text,double precision',
        'longtext,datetime,bigint,double,tinyint,longtext,double',
        'text,timestamp,integer,real,boolean,text,real',
      ),
    );
    expect(await textOf(table, 'count', 'at')).toEqual([
      ['9007199254740993', expect.stringMatching(/^2026-03-05[ T]06:00:00\.123456/)],
    ]);
  });

  test('copies a table through the buffer, with every value as it was', async () => {
    // These come back in another form: as text, in UTC, or as a decimal.
    const isOdd = ([type, literal]: string[]) => type === 'timetz' || /junk|08\+02:00|^1844/.test(literal!);
    const cases = COLUMN_TYPES[db.driver].filter((each) => !isOdd(each));
    const source = await db.table(cases.map(([type], index) => `c${99 - index} ${type}`).join());
    await db.run(`INSERT INTO ${source.name} VALUES (${cases.map(([, literal]) => literal).join()})`);
    const [copy, space] = [uniqueName(), workspace()];
    const select = (table: string) => ({ sql_select: { ...db.connection, table, columns: ['*'] } });
    const { code, log } = await space.run({ input: select(source.name), buffer: BUFFER, output: into(copy) });
    expect(code, log).toBe(0);
    expect(await namesIn(copy)).toEqual(await namesIn(source.name));
    // MySQL pads a decimal or a time to the scale of its column.
    const read = async (table: string) =>
      (await space.run({ input: select(table) })).stdout
        .replace(/(\d)\.0+"/g, '$1"')
        .replace(/(\.\d*[1-9])0+"/g, '$1"');
    expect(await read(copy)).toBe(await read(source.name));
  });

  test('takes types from the values, and keeps every digit', async () => {
    const table = uniqueName();
    const row =
      '{"big":-9223372036854775808,"long":12345678901234567.891,"digits":"12","nested":{"a":[1]},"none":null}';
    expect((await write([row], into(table))).refused).toEqual([]);
    expect(await namesIn(table)).toEqual(['big', 'long', 'digits', 'nested']);
    expect((await columnsOf(table))[2]![1]).toMatch(/text/);
    expect(await textOf(table, 'big', 'long', 'nested')).toEqual([
      [
        '-9223372036854775808',
        expect.stringMatching(/^12345678901234567\.8910*$/),
        expect.stringMatching(/^{"a": ?\[1]}$/),
      ],
    ]);
  });

  test('a column that began with whole numbers takes a fraction later', async () => {
    const table = uniqueName();
    await write([{ id: 1, value: 9007199254740991 }], into(table));
    expect((await write([{ id: 2, value: 20.5 }], into(table))).refused).toEqual([]);
    expect((await textOf(table, 'id', 'value')).map(([, value]) => Number(value))).toEqual([9007199254740991, 20.5]);
  });

  test('uses a table as it is, adds a column for a new field, and sets aside what does not fit', async () => {
    const { name } = await db.table("id INTEGER, price DECIMAL(6,2), kept VARCHAR(5) DEFAULT 'x'");
    const { refused, log } = await write(
      [{ ID: '1', price: 1.25 }, { id: 2.5 }, { id: 'three' }, [4], { id: 5, extra: 'new' }, { id: 6, price: 'a' }],
      into(name),
    );
    expect(await textOf(name, 'id', 'price', 'kept', 'extra')).toEqual([
      ['1', '1.25', 'x', null],
      // Such a column of SQLite's keeps a fraction.
      ...(db.driver === 'sqlite' ? [['2.5', null, 'x', null]] : []),
      ['5', null, 'x', 'new'],
    ]);
    expect(log).toMatch(/Added the column .*extra/);
    expect(refused.toSorted((left, right) => (left < right ? -1 : 1))).toEqual([
      ...(db.driver === 'sqlite' ? [] : [expect.stringContaining('"2.5" does not fit the column "id"')]),
      expect.stringContaining('"a" does not fit the column "price"'),
      expect.stringContaining('"three" does not fit the column "id"'),
      'a row must be an object',
    ]);
  });

  test.skipIf(db.driver === 'sqlite')('a value is not rounded or cut to fit', async () => {
    const { name, rows } = await db.table('id INTEGER, price DECIMAL(6,2), code VARCHAR(3)');
    const lines = [
      { id: 1 },
      { id: 2, price: 1.255 },
      { id: 3, code: 'four' },
      { id: 2 ** 31 },
      { id: 5, price: 0.1 + 0.2 },
    ];
    expect((await write(lines, into(name))).refused).toHaveLength(3);
    expect(await rows('id, price')).toEqual([
      [1, null],
      [5, '0.30'],
    ]);
  });

  test('new_fields: refuse sets a row with a new field aside', async () => {
    const { name, rows } = await db.table('id INTEGER');
    const { refused } = await write(
      [{ id: 1 }, { id: 2, extra: 1 }, { id: 3, extra: null }],
      into(name, { new_fields: 'refuse' }),
    );
    expect(refused).toEqual([expect.stringContaining('no column for the field "extra"')]);
    expect(await rows()).toEqual([[1], [3]]);
  });

  test('with a key, it updates and deletes in order', async () => {
    const table = uniqueName();
    const changes = [
      { id: 'gone', op: 'delete' },
      ...range(40).map((n) => ({ id: 'a', n })),
      { id: 'A', n: 1 },
      { id: 'b', n: 1, note: 'kept' },
      { id: 'c', n: 1 },
      { id: 'c', n: 1, op: 'delete' },
      { id: 'b', n: 2 },
      { id: 'A', op: 'delete' },
      { id: 'A', n: 3 },
      { n: 4 },
      { id: null, n: 5 },
    ];
    const pipeline = { processors: [{ mapping: 'meta operation = this.op | "insert"\nroot = this.without("op")' }] };
    const { refused } = await write(changes, into(table, { key: ['id'] }), { pipeline });
    expect((await textOf(table, 'n', 'id', 'note')).map(String)).toEqual(['2,b,kept', '3,A,', '40,a,']);
    expect(refused).toEqual([expect.stringContaining('key'), expect.stringContaining('key')]);
  });

  test('a key that the table does not have is an outage, and adds no row', async () => {
    const { name, rows } = await db.table('id INTEGER', [[1]]);
    const space = bufferSpace();
    const tiffin = space.start(
      { input: OPEN_INPUT, buffer: BUFFER, output: into(name, { key: ['id'] }) },
      { stdin: '{"id":1}\n' },
    );
    await eventually(() => expect(tiffin.log()).toMatch(/Cannot write.*(unique|UNIQUE)/));
    await db.run(`CREATE UNIQUE INDEX ${name}_id ON ${name} (id)`);
    expect((await tiffin.exited).code, tiffin.log()).toBe(0);
    expect(await rows()).toEqual([[1]]);
  });

  test('names stay text, and none is cut short or taken for another', async () => {
    const table = uniqueName();
    const odd = ['select', `a"b\`c'; DROP TABLE x; --`, 'why? $1 \\', 'Temp (°C)', 'a.b', '__proto__'];
    const long = 'é'.repeat(600);
    const row = Object.fromEntries([...odd, `${long}1`, `${long}2`].map((name, index) => [name, `v${index}`]));
    const { refused } = await write([...Array(10).fill(row), { x: 1, X: 2 }, { '': 1 }], into(table));
    const names = await namesIn(table);
    expect(names.slice(0, odd.length)).toEqual(odd);
    expect(await textOf(table, ...names)).toEqual(Array(10).fill(Object.values(row)));
    expect(refused).toEqual([
      expect.stringContaining('differ only in letter case'),
      expect.stringContaining('cannot be a name'),
    ]);
  });

  test('a name that the database does not take costs only its own row', async () => {
    const table = uniqueName();
    const odd = ['xmin', 'ends in a space ', '😀'];
    const { refused } = await write(
      [{ id: 1 }, ...odd.map((name, at) => ({ id: at + 2, [name]: 1 })), { id: 5 }],
      into(table),
    );
    expect((await textOf(table, 'id')).flat().join('')).toBe(byDriver('1345', '125', '12345'));
    expect(refused).toHaveLength(byDriver(1, 2, 0));
  });

  test('data chooses its table, within the limits', async () => {
    const prefix = uniqueName();
    const lines = [
      { to: 'a', n: 1 },
      { to: 'b.c', n: 2 },
      { to: 'a', n: 3, more: 1 },
      { to: 'a', n: 4 },
    ];
    const table = `${prefix}_\${! this.to }`;
    const first = await write(lines, into(table, { max_columns: 2 }));
    expect(first.refused).toEqual([expect.stringContaining('max_columns (2)')]);
    const second = await write(
      [
        { to: 'a', n: 5 },
        { to: 'd', n: 6 },
      ],
      into(table, { max_tables: 2 }),
    );
    expect(second.refused).toEqual([expect.stringContaining('max_tables (2)')]);
    expect([await textOf(`${prefix}_a`, 'n'), await textOf(`${prefix}_b.c`, 'n')].join(' ')).toBe('1,4,5 2');
    const third = await write([{ to: 'tiffin_delivered' }], into('${! this.to }'));
    expect(third.refused).toEqual([expect.stringContaining('reserved')]);
  });

  test('a table that is dropped meanwhile is made again', async () => {
    const table = uniqueName();
    const tiffin = workspace().start({ input: OPEN_INPUT, buffer: BUFFER, output: into(table) });
    for (const n of ['1', '2']) {
      tiffin.child.stdin.write(`{"n":${n}}\n`);
      await eventually(async () => expect(await textOf(table, 'n'), tiffin.log()).toEqual([[n]]));
      await db.run(`DROP TABLE ${table}`);
    }
  });

  test('two Tiffins that make the same table and add the same columns at once both end well', async () => {
    const table = uniqueName();
    const tiffins = range(2).map(() => workspace().start({ input: OPEN_INPUT, buffer: BUFFER, output: into(table) }));
    await eventually(() => tiffins.forEach((tiffin) => expect(tiffin.log()).toContain('is running')));
    for (const round of range(10)) {
      for (const { child } of tiffins) child.stdin.write(`{"round":${round},"c${round}":1}\n`);
      await eventually(async () => expect(await textOf(table, 'round')).toHaveLength(2 * round));
    }
    for (const { code, log } of await Promise.all(tiffins.map((tiffin) => tiffin.stop())))
      expect([code, /level=(warn|error)/.test(log)], log).toEqual([0, false]);
    expect(await namesIn(table)).toHaveLength(11);
  });
}
