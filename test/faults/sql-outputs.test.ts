import { DatabaseSync } from 'node:sqlite';
import { onTestFinished } from '../support/cleanup.ts';
import { outputFaults, runThoseAlone, type MakeOutputRig } from '../support/faults/outputs.ts';
import { IS_REAL_TIME } from '../support/faults/time.ts';
import { faultServer, insertInto, PAYLOAD, PICKY, type FaultServer } from '../support/sql/fault-rigs.ts';

const [postgres, mariadb] = await Promise.all([faultServer('postgres'), faultServer('mysql')]);

const SQL = { canBePicky: true, canRefuseAll: true, rehearses: true };

type Connection = { driver: string; dsn: string };
type MakeOutput = (connection: Connection, table: string) => object;

const insert: MakeOutput = (to, table) => ({ sql_insert: { ...to, table, columns: ['payload'], ...PAYLOAD } });
const raw: MakeOutput = (to, table) => ({ sql_raw: { ...to, ...insertInto(table, to) } });
const older: MakeOutput = (to, table) => ({
  sql: { driver: to.driver, data_source_name: to.dsn, ...insertInto(table, to) },
});

const asRow: MakeOutput = (to, table) => ({
  processors: [{ mapping: 'root.payload = content().string()' }],
  sql_table: { ...to, table },
});

function on({ newTable }: FaultServer, outputTo: MakeOutput): MakeOutputRig {
  return async ({ picky }) => {
    const { table, connection, ...rig } = await newTable(picky ? PICKY : '');
    return { ...rig, output: outputTo(connection, table) };
  };
}

function onSqlite(outputTo: MakeOutput): MakeOutputRig {
  return ({ space, picky }) => {
    const database = new DatabaseSync(space.path('out.db'), { timeout: 30_000, returnArrays: true });
    onTestFinished(() => database.close());
    database.exec(`PRAGMA journal_mode = WAL; CREATE TABLE t (payload text ${picky ? PICKY : ''})`);
    return {
      output: outputTo({ driver: 'sqlite', dsn: 'out.db' }, 't'),
      arrived: () => database.prepare('SELECT payload FROM t ORDER BY rowid').all().flat(),
      refuseAll() {
        database.exec("CREATE TRIGGER closed BEFORE INSERT ON t BEGIN SELECT RAISE(ABORT, 'closed'); END");
        return () => database.exec('DROP TRIGGER closed');
      },
    };
  };
}

outputFaults('sql_insert (MariaDB)', SQL, on(mariadb, insert));
outputFaults('sql_table (PostgreSQL)', { ...SQL, exactlyOnce: true }, on(postgres, asRow));
outputFaults('sql_raw (SQLite)', { ...SQL, isLocal: true }, onSqlite(raw));
outputFaults('sql (SQLite)', { ...SQL, isLocal: true }, onSqlite(older));

// The short form leaves these out, since they take the same paths through the drivers.
if (IS_REAL_TIME) {
  outputFaults('sql_insert (PostgreSQL)', SQL, on(postgres, insert));
  outputFaults('sql_raw (PostgreSQL)', SQL, on(postgres, raw));
  outputFaults('sql_table (MariaDB)', { ...SQL, exactlyOnce: true }, on(mariadb, asRow));
}

runThoseAlone();
