/** Holds a server to `require_auth` and `channel_binding`. By itself, pg answers whatever a server asks. */
import type { Client } from 'pg';
import { ExpectedError } from '../../../../core/base/errors.ts';
import type { Options } from './options.ts';

const METHODS = ['password', 'md5', 'gss', 'sspi', 'scram-sha-256', 'oauth', 'none'];

export interface LoginRules {
  readonly methods: readonly string[];
  readonly channelBinding: 'disable' | 'prefer' | 'require';
}

export function loginRules(options: Options): LoginRules {
  const listed = options.get('require_auth')?.split(',') ?? METHODS;
  const isNegated = listed.every((method) => method.startsWith('!'));
  const named = isNegated ? listed.map((method) => method.slice(1)) : listed;
  if (!named.every((method) => METHODS.includes(method))) {
    throw options.error('require_auth', `must list some of ${METHODS.join(', ')}, with ! before all or none`);
  }
  return {
    methods: METHODS.filter((method) => named.includes(method) !== isNegated),
    channelBinding: options.oneOf('channel_binding', ['disable', 'prefer', 'require']) ?? 'prefer',
  };
}

/** Connects. A method that the rules forbid ends the connection before pg can answer it with a password. */
export async function logIn(client: Client, rules: LoginRules): Promise<void> {
  const { connection } = client;
  let hasLoggedIn = false;
  let objection: Error | undefined;
  const check = (method: string, bindsChannel = false): void => {
    objection ??= objectionTo(method, bindsChannel, rules);
    if (objection !== undefined) connection.stream.destroy(objection);
  };
  const onPasswordRequest = (method: string) => (): void => {
    check(method);
    hasLoggedIn = true;
  };
  connection
    .on('authenticationCleartextPassword', onPasswordRequest('password'))
    .on('authenticationMD5Password', onPasswordRequest('md5'))
    .on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) =>
      check('scram-sha-256', 'encrypted' in connection.stream && mechanisms.includes('SCRAM-SHA-256-PLUS')),
    )
    // Only this last message proves that the server knows the password. pg checks it.
    .on('authenticationSASLFinal', () => (hasLoggedIn = true));
  await client.connect();
  if (!hasLoggedIn) check('none');
  if (objection !== undefined) throw objection;
}

function objectionTo(method: string, bindsChannel: boolean, rules: LoginRules): Error | undefined {
  if (!rules.methods.includes(method)) {
    return new ExpectedError(`the server chose the login method "${method}", which require_auth does not allow`);
  }
  if (rules.channelBinding !== 'require' || bindsChannel) return undefined;
  return new ExpectedError('channel_binding is required, and the server did not offer SCRAM over TLS');
}
