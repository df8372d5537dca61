/** The client credentials grant of OAuth 2 (RFC 6749, section 4.4). */
import { z } from 'zod';
import { describeError, ExpectedError } from '../../../core/base/errors.ts';
import { secret } from '../../../core/component/fields.ts';
import { configuredUrl, percentEncode } from '../../../runtime/net/url-template.ts';
import type { Exchange, HttpResponse } from '../transport.ts';
import type { Authenticator } from './authenticator.ts';
import { basicHeader, enabled } from './signing.ts';

export const oauth2Field = z
  .strictObject({
    enabled,
    client_key: z.string().default('').describe('Identifies the client.'),
    client_secret: secret.prefault('').describe("The client's secret."),
    token_url: z.string().default('').describe('Where to ask for a token.'),
    scopes: z.array(z.string()).default([]).describe('The permissions to ask for.'),
    endpoint_params: z.record(z.string(), z.array(z.string())).default({}).describe('More parameters to ask with.'),
  })
  .refine((oauth2) => !oauth2.enabled || /^https?:\/\/./.test(oauth2.token_url), 'token_url must be an HTTP URL')
  .prefault({})
  .describe('OAuth 2 with client credentials. The token is renewed when it expires or is turned down.');

type Settings = z.output<typeof oauth2Field>;

interface Token {
  readonly header: string;
  readonly expires: number;
}

/** A token is renewed this long before it expires, so that it does not expire on the way. */
const MARGIN_MS = 10_000;

const grant = z.object({ access_token: z.string().regex(/^[ -~]+$/), expires_in: z.coerce.number().optional() });

export function oauth2Authenticator(settings: Settings, exchange: Exchange): Authenticator {
  let token: Token | undefined;
  let renewing: Promise<Token> | undefined;
  return {
    async authorize(_, signal) {
      if (token === undefined || performance.now() >= token.expires) {
        token = await (renewing ??= fetchToken(settings, exchange, signal).finally(() => (renewing = undefined)));
      }
      return token.header;
    },
    challenged(_, sent) {
      if (token?.header === sent) token = undefined;
      return true;
    },
  };
}

/** Whatever goes wrong here is an outage: it is never the fault of a message. */
async function fetchToken(settings: Settings, exchange: Exchange, signal: AbortSignal): Promise<Token> {
  const { client_key: id, client_secret: password } = settings;
  const ask = (headers: object, credentials: Record<string, string>): Promise<HttpResponse> =>
    exchange(
      {
        method: 'POST',
        url: configuredUrl(settings.token_url),
        headers: { 'Content-Type': 'application/x-www-form-urlencoded', ...headers },
        body: tokenForm(settings, credentials),
      },
      signal,
    );
  const encode = (text: string): string => text.replace(/[^\w.~ -]+/g, percentEncode).replaceAll(' ', '+');
  try {
    let response = await ask({ Authorization: basicHeader(encode(id), encode(password)) }, {});
    // Some providers take the credentials only in the form.
    if (response.status >= 400 && response.status < 500) {
      response = await ask({}, { client_id: id, client_secret: password });
    }
    return readToken(response);
  } catch (error) {
    throw new ExpectedError(`cannot get an OAuth 2 token: ${describeError(error)}`);
  }
}

function tokenForm({ scopes, endpoint_params: extra }: Settings, credentials: Record<string, string>): Buffer {
  const form = new URLSearchParams({ grant_type: 'client_credentials', ...credentials });
  if (scopes.length > 0) form.set('scope', scopes.join(' '));
  for (const [name, values] of Object.entries(extra)) {
    form.delete(name);
    for (const value of values) form.append(name, value);
  }
  return Buffer.from(form.toString());
}

/** The errors quote no more of the body than its error code, since it may hold a token. */
function readToken({ status, body }: HttpResponse): Token {
  const fields = readFields(body.toString());
  const granted = grant.safeParse(fields);
  if (status >= 300 || !granted.success) {
    const code = typeof fields['error'] === 'string' ? fields['error'].slice(0, 100) : 'no token';
    throw new ExpectedError(`the provider answered ${status} (${code})`);
  }
  const { access_token: token, expires_in: seconds } = granted.data;
  return { header: `Bearer ${token}`, expires: seconds ? performance.now() + seconds * 1000 - MARGIN_MS : Infinity };
}

function readFields(text: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return Object.fromEntries(new URLSearchParams(text));
  }
}
