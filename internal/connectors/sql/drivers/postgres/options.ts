/** The options in libpq's "Parameter Key Words" and "Environment Variables". One that we cannot honour is refused. */
import { ExpectedError } from '../../../../core/base/errors.ts';

/** Each option that is for the client, with the variable that stands in for it. */
const VARIABLES = {
  application_name: 'PGAPPNAME',
  channel_binding: 'PGCHANNELBINDING',
  client_encoding: 'PGCLIENTENCODING',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  dbname: 'PGDATABASE',
  fallback_application_name: undefined,
  gssdelegation: 'PGGSSDELEGATION',
  gssencmode: 'PGGSSENCMODE',
  gsslib: 'PGGSSLIB',
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  krbsrvname: 'PGKRBSRVNAME',
  load_balance_hosts: 'PGLOADBALANCEHOSTS',
  max_protocol_version: 'PGMAXPROTOCOLVERSION',
  min_protocol_version: 'PGMINPROTOCOLVERSION',
  oauth_client_secret: undefined,
  passfile: undefined,
  password: 'PGPASSWORD',
  port: 'PGPORT',
  require_auth: 'PGREQUIREAUTH',
  requirepeer: 'PGREQUIREPEER',
  scram_client_key: undefined,
  scram_server_key: undefined,
  service: 'PGSERVICE',
  ssl_max_protocol_version: 'PGSSLMAXPROTOCOLVERSION',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  sslcert: 'PGSSLCERT',
  sslcertmode: 'PGSSLCERTMODE',
  sslcompression: 'PGSSLCOMPRESSION',
  sslcrl: 'PGSSLCRL',
  sslcrldir: 'PGSSLCRLDIR',
  sslinline: undefined,
  sslkey: 'PGSSLKEY',
  sslmode: 'PGSSLMODE',
  sslnegotiation: 'PGSSLNEGOTIATION',
  sslpassword: undefined,
  sslrootcert: 'PGSSLROOTCERT',
  sslsni: 'PGSSLSNI',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
  user: 'PGUSER',
} as const;

export type OptionName = keyof typeof VARIABLES;

/** Options that we lack, with the values at which they ask for nothing. */
const LACKING: readonly (readonly [OptionName, ...harmless: string[]])[] = [
  ['gssdelegation', '0'],
  ['gssencmode', 'disable', 'prefer'],
  ['gsslib'],
  ['hostaddr'],
  ['krbsrvname'],
  ['load_balance_hosts', 'disable'],
  ['max_protocol_version', '3.0', '3.2', 'latest'],
  ['min_protocol_version', '3.0'],
  ['oauth_client_secret'],
  ['passfile'],
  ['requirepeer'],
  ['scram_client_key'],
  ['scram_server_key'],
  ['service'],
  ['sslcompression', '0'],
  ['sslcrldir'],
  ['sslsni', '1'],
  ['target_session_attrs', 'any'],
];

/** These choose how values travel, which changes nothing that reaches a message or a table. */
const ENCODINGS = new Set(['binary_parameters', 'disable_prepared_binary_result']);

/** Variables that set a parameter of the session. pg itself reads PGOPTIONS and PGPASSFILE. */
const SESSION_VARIABLES = { timezone: 'PGTZ', geqo: 'PGGEQO' };

/** What a DSN gives, or else the environment. No error quotes a value, which may be a secret. */
export class Options {
  constructor(private readonly given: ReadonlyMap<string, string>) {
    for (const [name, ...harmless] of LACKING) {
      const value = this.get(name);
      if (value === undefined || harmless.includes(value)) continue;
      throw this.error(name, harmless.length === 0 ? 'is not supported' : `can only be ${harmless.join(' or ')}`);
    }
  }

  get(name: OptionName): string | undefined {
    const variable = VARIABLES[name];
    return this.given.get(name) || (variable && process.env[variable]) || undefined;
  }

  oneOf<const Choice extends string>(name: OptionName, choices: readonly Choice[]): Choice | undefined {
    const value = this.get(name) as Choice | undefined;
    if (value === undefined || choices.includes(value)) return value;
    throw this.error(name, `must be one of ${choices.join(', ')}`);
  }

  /** All that is for the server. A later parameter overrides an earlier one, in any letter case. */
  forSession(): Record<string, string> {
    const inherited = Object.entries(SESSION_VARIABLES).flatMap(([name, variable]): [string, string][] =>
      process.env[variable] ? [[name, process.env[variable]]] : [],
    );
    const own = [...this.given].filter(([name]) => !Object.hasOwn(VARIABLES, name) && !ENCODINGS.has(name));
    return Object.fromEntries([...inherited, ...own]);
  }

  error(name: OptionName, problem: string): Error {
    const source = this.given.get(name) ? `${name} in the dsn` : `the environment variable ${VARIABLES[name]}`;
    return new ExpectedError(`${source} ${problem}`);
  }
}
