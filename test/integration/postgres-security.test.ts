/** libpq's options for TLS and logging in. The server's certificate names 127.0.0.1, and not its other address. */
import { execFileSync } from 'node:child_process';
import { createPrivateKey } from 'node:crypto';
import { chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeCertificates } from '../support/certificates.ts';
import { startPostgres } from '../support/servers/postgres.ts';
import { tryDsns } from '../support/sql/outages.ts';
import { workspace } from '../support/tiffin.ts';

const [ours, strangers] = [makeCertificates(), makeCertificates()];
const RULES = ['host all postgres all trust', 'host all plain all password', 'hostssl all client all cert'];
let server: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  server = await startPostgres(({ folder, account }) => {
    const [key, rules] = [join(folder, 'server.key'), join(folder, 'rules')];
    writeFileSync(key, ours.server.key, { mode: 0o600 });
    chownSync(key, account.uid ?? -1, account.gid ?? -1);
    writeFileSync(rules, [...RULES, 'host all all all scram-sha-256\n'].join('\n'));
    const files = { ssl_cert_file: ours.server.certFile, ssl_key_file: key, ssl_ca_file: ours.ca.certFile };
    return { ssl: 'on', ...files, hba_file: rules, listen_addresses: '127.0.0.1,127.0.0.2', log_connections: 'on' };
  });
  await server.run("CREATE USER scram PASSWORD 'hunter2'; CREATE USER plain PASSWORD 'hunter2'; CREATE USER client");
});
afterAll(async () => {
  for (const each of [server, ours, strangers]) await each.remove();
});

const dsn = (options: string) => `host=127.0.0.1 port=${server.port} dbname=postgres user=postgres ${options}`;

/** Each case is some options, and a part of the TLS version that they lead to or else of the error. */
async function expectOutcomes(cases: Record<string, string>, env: Record<string, string> = {}) {
  const ask = 'SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
  const { results, log } = await tryDsns('postgres', ask, Object.keys(cases).map(dsn), env);
  const outcomes = results.map((result: string | { version: string }) => JSON.stringify(result));
  expect(outcomes).toEqual(Object.values(cases).map((outcome) => expect.stringContaining(outcome)));
  expect(log).not.toContain('hunter2');
}

const CONNECTS = '"TLSv1.3"';
const WRONG_HOST = "127.0.0.2 is not in the cert's list";
const UNTRUSTED = 'certificate';

test('sslrootcert=system and verify-full check the host, and verify-ca needs a root of its own', async () => {
  const cases = {
    'sslrootcert=system': CONNECTS,
    'sslrootcert=system host=127.0.0.2': WRONG_HOST,
    'sslmode=verify-full host=127.0.0.2': WRONG_HOST,
    'sslmode=verify-ca host=127.0.0.2': 'needs sslrootcert',
    [`sslmode=verify-ca host=127.0.0.2 sslrootcert=${ours.ca.certFile}`]: CONNECTS,
  };
  await expectOutcomes(cases, { NODE_EXTRA_CA_CERTS: ours.ca.certFile, SSL_CERT_FILE: '' });
  await expectOutcomes({ '': CONNECTS }, { PGSSLROOTCERT: 'system', SSL_CERT_FILE: ours.ca.certFile });
});

test('uses the files in ~/.postgresql', async () => {
  const home = workspace({
    '.postgresql/root.crt': ours.ca.cert,
    '.postgresql/postgresql.crt': ours.client.cert,
    '.postgresql/postgresql.key': ours.client.key,
  });
  const cases = {
    'sslmode=verify-full': CONNECTS,
    'user=client': CONNECTS,
    'user=client sslcertmode=disable': 'requires a valid client certificate',
  };
  await expectOutcomes(cases, { HOME: home.folder });
  home.write('.postgresql/root.crt', strangers.ca.cert);
  await expectOutcomes({ '': UNTRUSTED }, { HOME: home.folder });
});

test('honours revocation lists, encrypted keys and limits on the version', async () => {
  const encryption = { format: 'pem', type: 'pkcs8', cipher: 'aes-128-cbc', passphrase: 'hunter2' } as const;
  const files = workspace({
    index: '',
    config: '[ca]\ndefault_ca=ours\n[ours]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=1\n',
    key: createPrivateKey(ours.client.key).export(encryption),
  });
  const signer = ['ca', '-config', 'config', '-cert', ours.ca.certFile, '-keyfile', ours.ca.keyFile];
  const authority = (...args: string[]) =>
    execFileSync('openssl', [...signer, ...args], { cwd: files.folder, stdio: 'pipe' });
  authority('-gencrl', '-out', 'before');
  authority('-revoke', ours.server.certFile);
  authority('-gencrl', '-out', 'after');
  await expectOutcomes({
    [`sslrootcert=${ours.ca.certFile} sslcrl=${files.path('before')}`]: CONNECTS,
    [`sslrootcert=${ours.ca.certFile} sslcrl=${files.path('after')}`]: 'certificate revoked',
    [`user=client sslcert=${ours.client.certFile} sslkey=${files.path('key')} sslpassword=hunter2`]: CONNECTS,
    'ssl_max_protocol_version=TLSv1.2': '"TLSv1.2"',
  });
});

test('holds the server to channel_binding and require_auth, and sends no password otherwise', async () => {
  const cases = {
    'user=scram channel_binding=require': CONNECTS,
    'user=scram channel_binding=require sslmode=disable': 'channel_binding is required',
    'user=plain channel_binding=require': 'channel_binding is required',
    'channel_binding=require': 'channel_binding is required',
    'user=scram require_auth=md5,scram-sha-256': CONNECTS,
    'user=scram require_auth=none': '\\"scram-sha-256\\"',
    'user=plain require_auth=!password,!md5': '\\"password\\"',
    'require_auth=!none': '\\"none\\"',
  };
  await expectOutcomes(cases, { PGPASSWORD: 'hunter2' });
  await expectOutcomes({ '': 'channel_binding is required' }, { PGCHANNELBINDING: 'require' });
  expect(server.log()).toContain('connection authenticated: identity="scram"');
  expect(server.log()).not.toContain('connection authenticated: identity="plain"');
});

test.each([
  ['sslrootcert=system sslmode=require', {}, 'sslmode in the dsn must be verify-full'],
  ['gssencmode=require', {}, 'gssencmode in the dsn can only be disable or prefer'],
  ['require_auth=md5,!none', {}, 'require_auth in the dsn must list'],
  ['', { PGSERVICE: 'plant' }, 'PGSERVICE is not supported'],
  ['', { PGTARGETSESSIONATTRS: 'read-write' }, 'PGTARGETSESSIONATTRS can only be any'],
])('does not start with "%s" and %o', async (options, env, problem) => {
  const sql_raw = { driver: 'postgres', dsn: dsn(options), query: 'SELECT 1' };
  const { code, log } = await workspace().run({ input: { sql_raw } }, { env });
  expect(code).toBe(1);
  expect(log).toContain(problem);
});
