/** The config fields that SQL components share. */
import { z } from 'zod';
import {
  batchPolicy,
  duration,
  mapping,
  optionalDuration,
  optionalMapping,
  unsupported,
} from '../../core/component/fields.ts';
import { dialects } from './dialects.ts';

/** Not a `z.enum`, since a dialect may be registered after this has loaded. */
export const driver = z
  .string()
  .refine((name) => dialects.has(name), { error: () => `the supported drivers are ${[...dialects.keys()].join(', ')}` })
  .meta({ enum: [...dialects.keys()] })
  .describe('The kind of database. `mysql` also serves MariaDB.');

export const dsn = z
  .string()
  .describe(
    'Where the database is: `postgres://user:password@host/db`, `user:password@tcp(host)/db` or `file:./my.db`.',
  );

export function timeout(byDefault: string): z.ZodPrefault<typeof duration> {
  return duration.prefault(byDefault).describe('Give up once no byte has moved for this long; 0s for never.');
}

export const connectionFields = {
  driver,
  dsn,
  timeout: timeout('5m'),
  init_files: z
    .array(z.string())
    .default([])
    .describe('Files of SQL, or globs, to run on first connecting. A statement that fails is logged as a warning.'),
  init_statement: z.string().default('').describe('SQL to run on first connecting, after `init_files`.'),
  init_verify_conn: z.boolean().default(false).describe('Has no effect: every connection is verified as it opens.'),
  conn_max_idle_time: optionalDuration.describe('Close a connection that has been idle for this long.'),
  conn_max_life_time: optionalDuration.describe('Do not reuse a connection that is older than this.'),
  conn_max_idle: z.int().default(2).describe('Most idle connections to keep.'),
  conn_max_open: z.int().default(0).describe('Most connections at once; 0 for no limit. SQLite always has one.'),
  secret_name: unsupported(),
  iam_enabled: unsupported(false),
  azure: unsupported({
    entra_enabled: false,
    token_request_options: {
      claims: '',
      enable_cae: false,
      scopes: ['https://ossrdbms-aad.database.windows.net/.default'],
      tenant_id: '',
    },
  }),
  region: unsupported(''),
  endpoint: unsupported(''),
  credentials: unsupported({ from_ec2_role: false }),
};

export type ConnectionSettings = z.output<z.ZodObject<typeof connectionFields>>;

/** For Bento's older `sql` components, which have none of the other connection fields. */
export function plainConnection(old: { driver: string; data_source_name: string }): ConnectionSettings {
  return z.object(connectionFields).parse({ driver: old.driver, dsn: old.data_source_name });
}

const table = z.string().min(1).describe('The table, as it is written in SQL.');
const columns = z.array(z.string()).min(1).describe('The columns, as they are written in SQL.');
const optionalArguments = optionalMapping.describe('Gives an array with a value for each placeholder.');

export const selectFields = {
  table,
  columns,
  where: z.string().default('').describe('A condition, with `?` for each value of `args_mapping` on every driver.'),
  args_mapping: optionalArguments,
  prefix: z.string().default('').describe('SQL to put before `SELECT`.'),
  suffix: z.string().default('').describe('SQL to put at the end, such as `ORDER BY id`.'),
};

export type SelectSettings = z.output<z.ZodObject<typeof selectFields>>;

export const insertFields = {
  table,
  columns,
  args_mapping: mapping.describe('Gives an array with a value for each column.'),
  prefix: z.string().default('').describe('SQL to put before `INSERT`.'),
  suffix: z.string().default('').describe('SQL to put at the end, such as `ON CONFLICT (id) DO NOTHING`.'),
};

export type InsertSettings = z.output<z.ZodObject<typeof insertFields>>;

export const rawFields = {
  query: z.string().min(1).describe('The SQL. Placeholders are `$1`, `$2` and so on for `postgres`, otherwise `?`.'),
  args_mapping: optionalArguments,
};

export const outputFields = {
  max_in_flight: z.int().min(1).default(1).describe('Most writes at once. Above 1, they may commit out of order.'),
  batching: batchPolicy,
};

/** The `target` of a component. */
export function databaseOf(
  config: { driver: string; table?: unknown } & ({ dsn: string } | { data_source_name: string }),
): string {
  const { name } = dialects.get(config.driver)!.target('dsn' in config ? config.dsn : config.data_source_name);
  return typeof config.table === 'string' ? `${name}, ${config.table}` : name;
}
