import { afterAll } from 'vitest';
import { uniqueName } from '../support/broker-clients.ts';
import { inputTrials } from '../support/conformance/inputs.ts';
import { outputTrials } from '../support/conformance/outputs.ts';
import { relayTo } from '../support/relay.ts';
import { startPostgres } from '../support/servers/postgres.ts';

const postgres = await startPostgres();
afterAll(postgres.remove);

async function newTable() {
  const [table, relay] = [uniqueName(), await relayTo(postgres.port)];
  await postgres.run(`CREATE TABLE ${table} (id serial, at timestamptz DEFAULT clock_timestamp(), payload text)`);
  return {
    table,
    relay,
    connection: { driver: 'postgres', dsn: postgres.dsn.replace(String(postgres.port), String(relay.port)) },
    supply: (payloads: string[]) =>
      postgres.run(`INSERT INTO ${table} (payload) VALUES ${payloads.map((payload) => `('${payload}')`).join()}`),
    arrived: async () =>
      (await postgres.run(`SELECT left(payload, 20) AS start FROM ${table} ORDER BY id`)).map(({ start }) => start),
  };
}

const processors = [{ mapping: 'root = this.payload' }];

inputTrials('sql_select', { finite: true }, async () => {
  const { table, connection, supply } = await newTable();
  return { input: { sql_select: { ...connection, table, columns: ['payload'] }, processors }, supply };
});

inputTrials('sql_raw', { finite: true }, async () => {
  const { table, connection, supply } = await newTable();
  return { input: { sql_raw: { ...connection, query: `SELECT payload FROM ${table}` }, processors }, supply };
});

inputTrials('sql_poll', { resumes: true, hasConnection: true, hasStore: true }, async () => {
  const { table, connection, supply, relay } = await newTable();
  const item = {
    name: 'rows',
    start_time: '2020-01-01T00:00:00Z',
    query: `SELECT id, at, payload FROM ${table} WHERE at > @StartTime AND at <= @EndTime`,
    datetime_fields: [{ field: 'at', reference: true }],
  };
  const sql_poll = { ...connection, interval: '50ms', look_back: '1m', items: [item] };
  return { input: { label: 'rows', sql_poll, processors }, supply, cut: relay.cut };
});

/** The trials make an interpolated field fail for one message, and here the arguments take its place. */
const argumentsFrom = (field: (text: string) => string) =>
  field('') === ''
    ? 'root = [content().string()]'
    : 'root = [if content() == "bad" { throw("a bad message") } else { content().string() }]';

outputTrials('sql_insert', { hasConnection: true }, async (field) => {
  const { table, connection, relay, arrived } = await newTable();
  return {
    output: { sql_insert: { ...connection, table, columns: ['payload'], args_mapping: argumentsFrom(field) } },
    relay,
    arrived,
  };
});

outputTrials('sql_raw', { hasConnection: true }, async (field) => {
  const { table, connection, relay, arrived } = await newTable();
  const query = `INSERT INTO ${table} (payload) VALUES ($1)`;
  return { output: { sql_raw: { ...connection, query, args_mapping: argumentsFrom(field) } }, relay, arrived };
});
