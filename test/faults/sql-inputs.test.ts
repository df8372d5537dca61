import { inputFaults } from '../support/faults/inputs.ts';
import { runThoseAlone } from '../support/faults/outputs.ts';
import { faultServer } from '../support/sql/fault-rigs.ts';

const [postgres, mariadb] = await Promise.all([faultServer('postgres'), faultServer('mysql')]);

const processors = [{ mapping: 'root = this.payload' }];
const POLLING = { remembers: true, idleBytesPerSecond: 2000 };

inputFaults('sql_select (MariaDB, with a cursor)', POLLING, async () => {
  const { table, connection, ...rig } = await mariadb.newTable();
  const sql_select = { ...connection, table, columns: ['payload'], cursor: { columns: ['n'] }, interval: '2s' };
  return { ...rig, input: { sql_select, processors } };
});

inputFaults('sql_poll (PostgreSQL)', POLLING, async () => {
  const { table, connection, ...rig } = await postgres.newTable();
  const item = {
    name: 'rows',
    start_time: '2020-01-01T00:00:00Z',
    query: `SELECT n, at, payload FROM ${table} WHERE at > @StartTime AND at <= @EndTime ORDER BY n`,
    datetime_fields: [{ field: 'at', reference: true }],
  };
  // Each poll reads the rows within `look_back` again, which would fill this link.
  return { ...rig, input: { sql_poll: { ...connection, interval: '2s', look_back: '0s', items: [item] }, processors } };
});

inputFaults('sql_raw (PostgreSQL)', { finite: true, cannotResume: true }, async () => {
  const { table, connection, ...rig } = await postgres.newTable();
  return {
    ...rig,
    input: { sql_raw: { ...connection, query: `SELECT payload FROM ${table} ORDER BY n` }, processors },
  };
});

runThoseAlone();
