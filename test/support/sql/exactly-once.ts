/** Each row ends once in the table or once among the dead letters, whatever is killed or cut. */
import { appendFileSync, copyFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { uniqueName } from '../broker-clients.ts';
import { bufferSpace, NO_INPUT, seededRandom } from '../buffer.ts';
import { relayTo } from '../relay.ts';
import { eventually } from '../tiffin.ts';
import { range, type TestDatabase } from './databases.ts';

const BLOWS = Number(process.env.TIFFIN_BLOWS ?? 6);
const SEED = Number(process.env.TIFFIN_SEED ?? 1);
const BUFFER = { sqlite: { path: 'buffer.db' } };
const COLUMNS = 'n INTEGER, kind VARCHAR(9)';
const byText = (left: string, right: string) => left.localeCompare(right);

export function exactlyOnceScenarios(db: TestDatabase) {
  async function relayed() {
    if (db.server === undefined) return { connection: db.connection };
    const relay = await relayTo(db.server.port);
    const dsn = db.connection.dsn.replace(String(db.server.port), String(relay.port));
    return { relay, connection: { ...db.connection, dsn } };
  }

  /** Appends rows while it kills Tiffin and cuts its connections, and gives the rows and the dead letters. */
  async function batter(table: string, configFor: (connection: object) => object, seed: number) {
    const random = seededRandom(SEED + seed);
    const space = bufferSpace({ 'in.csv': 'n,kind\n0,refused\n' });
    const { relay, connection } = await relayed();
    const input = { label: 'rows', csv_tail: { paths: ['in.csv'], poll_interval: '10ms' } };
    const config = { input, buffer: BUFFER, ...configFor(connection) };
    const rows = ['0,refused'];
    function append() {
      const more = range(Math.ceil(random() * 60)).map(() => {
        const odds = random();
        return odds < 0.2
          ? '0,equal'
          : odds < 0.203
            ? `${rows.length},refused`
            : odds < 0.21
              ? 'x,unfit'
              : `${rows.length},good`;
      });
      rows.push(...more);
      appendFileSync(space.path('in.csv'), `${more.join('\n')}\n`);
    }
    async function feed(turns: number) {
      for (let turn = 0; turn < turns; turn++) await sleep(random() * 15).then(append);
    }

    const count = async () => Number((await db.run(`SELECT count(*) FROM ${table}`))[0]![0]);
    // With a delay, a blow often falls between a commit and its answer.
    relay?.slowDown({ bytesPerSecond: 1e8, roundTripMs: 4, bufferBytes: Infinity });
    let tiffin = space.start(config);
    let log = '';
    for (let blow = 0; blow < BLOWS; blow++) {
      const before = await count();
      append();
      await eventually(async () => expect(await count(), tiffin.log()).toBeGreaterThan(before));
      await feed(1 + random() * 8);
      if (relay === undefined || random() < 0.6) {
        log += (await tiffin.stop('SIGKILL')).log;
        tiffin = space.start(config);
      }
      relay?.reset();
    }
    await eventually(
      async () => {
        const [{ value }] = (await space.json('positions', 'list', 'buffer.db')).filter(({ key }) =>
          key.startsWith('file/'),
        );
        expect([value.offset, (await space.status()).messages], tiffin.log()).toEqual([space.read('in.csv').length, 0]);
      },
      60_000 + 1000 * BLOWS,
    );
    log += (await tiffin.stop()).log;
    const passedOver = log.split('Passed over').length - 1;
    if (process.env.TIFFIN_BLOWS)
      console.log(`${db.driver}: ${rows.length} rows, of which some were passed over ${passedOver} times`);
    const letters = (await space.json('dead', 'show', 'buffer.db')).map(({ batch }) => JSON.parse(batch[0].payload));
    return { rows, letters: letters.map(({ n, kind }) => `${n},${kind}`) };
  }

  const picky = () => db.table(`${COLUMNS}, CHECK (kind <> 'refused')`);
  const stored = async (table: string) => (await db.run(`SELECT n, kind FROM ${table}`)).map(String).sort(byText);
  const isBad = (row: string) => /refused|unfit/.test(row);
  const LONG = { timeout: 120_000 + 5000 * BLOWS };

  test('sql_table comes through kills and cuts, with refused rows and equal rows', LONG, async () => {
    const { name } = await picky();
    const { rows, letters } = await batter(name, (to) => ({ output: { sql_table: { ...to, table: name } } }), 0);
    expect(await stored(name)).toEqual(rows.filter((row) => !isBad(row)).sort(byText));
    expect(letters.sort(byText)).toEqual(rows.filter(isBad).sort(byText));
  });

  test('so do sql_insert and sql_raw under a fan_out, with rows that are split and regrouped', LONG, async () => {
    const [inserted, raw] = [await picky(), await db.table(COLUMNS)];
    const values = { exactly_once: true, args_mapping: 'root = [this.n.number(0), this.kind]' };
    const query = `INSERT INTO ${raw.name} VALUES (${db.driver === 'postgres' ? '$1, $2' : '?, ?'})`;
    const batching = { count: 37, period: '20ms' };
    const { rows, letters } = await batter(
      inserted.name,
      (to) => ({
        pipeline: { processors: [{ mapping: 'root = [this, this]' }, { unarchive: { format: 'json_array' } }] },
        output: {
          broker: {
            pattern: 'fan_out',
            outputs: [
              { sql_insert: { ...to, ...values, table: inserted.name, columns: ['n', 'kind'], batching } },
              { sql_raw: { ...to, ...values, query } },
            ],
          },
        },
      }),
      1,
    );
    const pieces = [...rows, ...rows].map((row) => row.replace('x', '0')).sort(byText);
    expect(await stored(raw.name)).toEqual(pieces);
    expect(await stored(inserted.name)).toEqual(pieces.filter((row) => !row.includes('refused')));
    expect(letters.sort(byText)).toEqual(pieces.filter((row) => row.includes('refused')));
  });

  // The rest does not depend on the driver.
  if (db.driver !== 'postgres') return;

  /** Leaves rows that are in the table and still in the buffer, since a second output has not taken them. */
  async function cutOff() {
    const [table, space] = [uniqueName(), bufferSpace()];
    const outputs = [{ sql_table: { ...db.connection, table } }, { file: { path: 'out/rows' } }];
    const config = { input: NO_INPUT, buffer: BUFFER, output: { broker: { outputs } } };
    const count = async () => Number((await db.run(`SELECT count(*) FROM ${table}`))[0]![0]);
    space.breakOutput();
    const tiffin = space.start({ ...config, input: { generate: { count: 1, batch_size: 1, mapping: 'root.n = 1' } } });
    await eventually(async () => expect(await count()).toBe(1));
    await tiffin.stop('SIGKILL');
    space.restoreOutput();
    return { space, config, count };
  }

  test('a row that the table has is passed over after a kill', async () => {
    const { space, config, count } = await cutOff();
    expect((await space.run(config)).log).toContain('Passed over 1 message');
    expect([await count(), space.lines('out/rows').length]).toEqual([1, 1]);
  });

  test('under changed processors it is repeated, with a word', async () => {
    const { space, config, count } = await cutOff();
    const { log } = await space.run({ ...config, pipeline: { processors: [{ mapping: 'root.n = 2' }] } });
    expect(log).toContain('The processors have changed');
    expect(await count()).toBe(2);
  });

  test('a buffer that is put back from a copy repeats its rows with a word, and skips no new one', async () => {
    const [table, space] = [uniqueName(), bufferSpace()];
    const config = { input: { stdin: {} }, buffer: BUFFER, output: { sql_table: { ...db.connection, table } } };
    await space.backlog(1);
    copyFileSync(space.path('buffer.db'), space.path('copy.db'));
    for (const n of [2, 3]) await space.run(config, { stdin: `{"n":${n}}\n` });
    rmSync(space.path('buffer.db'));
    copyFileSync(space.path('copy.db'), space.path('buffer.db'));
    const { log } = await space.run(config, { stdin: '{"n":4}\n' });
    expect(log).toContain('older copy');
    expect((await db.run(`SELECT n FROM ${table} ORDER BY n`)).join()).toBe('1,1,2,3,4');
  });

  test('a replay whose answer is lost, and that is then killed, writes its row once', async () => {
    const { name } = await db.table(`${COLUMNS}, CONSTRAINT picky CHECK (kind <> 'refused')`);
    const [space, { relay, connection }] = [bufferSpace(), await relayed()];
    const config = { input: { stdin: {} }, buffer: BUFFER, output: { sql_table: { ...connection, table: name } } };
    const tiffin = space.start(config);
    tiffin.child.stdin.write('{"n":1,"kind":"good"}\n{"n":2,"kind":"refused"}\n{"n":3,"kind":"good"}\n');
    await eventually(async () => expect(await space.status()).toMatchObject({ dead_letters: 1, messages: 0 }));
    await db.run(`ALTER TABLE ${name} DROP CONSTRAINT picky`);
    // The row is committed well before its answer comes.
    relay!.slowDown({ bytesPerSecond: 1e6, roundTripMs: 400, bufferBytes: 1e6 });
    const replay = space.tool('dead', 'replay', 'buffer.db', '--all');
    await eventually(async () => expect(await stored(name)).toHaveLength(3));
    await tiffin.stop('SIGKILL');
    await replay;
    const { log } = await space.run(
      { ...config, output: { sql_table: { ...db.connection, table: name } } },
      { stdin: '' },
    );
    expect(log).toContain('Passed over 1 message');
    expect(await stored(name)).toEqual(['1,good', '2,refused', '3,good']);
    expect((await space.status()).dead_letters).toBe(0);
  });

  test('the record of what was delivered stays small', async () => {
    const [table, space] = [uniqueName(), bufferSpace()];
    const input = { generate: { count: 30_000, interval: '', mapping: 'root.n = 1' } };
    const writers = async () =>
      (await db.run('SELECT writer, length(record) FROM tiffin_delivered')) as [string, number][];
    await space.run({
      input: { generate: { ...input.generate, count: 1 } },
      buffer: BUFFER,
      output: { sql_table: { ...db.connection, table } },
    });
    const before = await writers();
    await space.run({ input, buffer: BUFFER, output: { sql_table: { ...db.connection, table } } });
    const after = await writers();
    expect(after).toHaveLength(before.length);
    expect(Math.max(...after.map(([, length]) => length))).toBeLessThan(20_000);
    expect(String(await db.run(`SELECT count(*) FROM ${table}`))).toBe('30001');
  });
}
