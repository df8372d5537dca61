/** Tables for the fault suite, each reached through a relay of its own. */
import { afterAll } from 'vitest';
import { uniqueName } from '../broker-clients.ts';
import { relayTo } from '../relay.ts';
import { startMariadb } from '../servers/mariadb.ts';
import { startPostgres } from '../servers/postgres.ts';

const SERVERS = {
  async postgres() {
    const server = await startPostgres(() => ({ fsync: 'off' }));
    const columns = 'n serial PRIMARY KEY, at timestamptz DEFAULT clock_timestamp(), payload text';
    await server.run("CREATE FUNCTION refuse() RETURNS trigger AS $$ BEGIN RAISE 'closed'; END $$ LANGUAGE plpgsql");
    return { server, columns, refusal: 'EXECUTE FUNCTION refuse()', run: server.run };
  },
  async mysql() {
    const server = await startMariadb(() => ['--innodb-flush-log-at-trx-commit=0']);
    const columns = 'n serial PRIMARY KEY, at datetime(6) DEFAULT now(6), payload longtext';
    return {
      server,
      columns,
      refusal: "SIGNAL SQLSTATE '45000'",
      run: (sql: string) => server.run(sql, 'test') as Promise<Record<string, string>[]>,
    };
  },
};

/** Starts a server for the tests of one file. */
export async function faultServer(driver: keyof typeof SERVERS) {
  const { server, columns, refusal, run } = await SERVERS[driver]();
  afterAll(server.remove);

  async function newTable(constraint = '') {
    const [table, relay] = [uniqueName(), await relayTo(server.port)];
    await run(`CREATE TABLE ${table} (${columns}${constraint && `, ${constraint}`})`);
    return {
      table,
      server,
      relay,
      connection: { driver, dsn: server.dsn.replace(String(server.port), String(relay.port)) },
      supply: (payloads: string[]) =>
        run(`INSERT INTO ${table} (payload) VALUES ${payloads.map((payload) => `('${payload}')`).join()}`),
      async refuseAll() {
        await run(`CREATE TRIGGER ${table} BEFORE INSERT ON ${table} FOR EACH ROW ${refusal}`);
        return () => run(`DROP TRIGGER ${table}${driver === 'postgres' ? ` ON ${table}` : ''}`);
      },
      arrived: async (): Promise<string[]> =>
        (await run(`SELECT left(payload, 20) AS start FROM ${table} ORDER BY n`)).map(({ start }) => start),
    };
  }
  return { driver, server, run, newTable };
}

export type FaultServer = Awaited<ReturnType<typeof faultServer>>;

export const PAYLOAD = { args_mapping: 'root = [content().string()]' };
export const PICKY = "CHECK (payload NOT LIKE 'bad%')";

export const insertInto = (table: string, { driver }: { driver: string }) => ({
  query: `INSERT INTO ${table} (payload) VALUES (${driver === 'postgres' ? '$1' : '?'})`,
  ...PAYLOAD,
});
