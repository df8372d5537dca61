/** The fields that the `http_client` input and output and the `http` processor have in common. */
import { z } from 'zod';
import { count, duration, interpolation, optionalDuration, size, unsupported } from '../../core/component/fields.ts';
import { headerTemplates, TOKEN } from '../../runtime/net/headers.ts';
import { includeFilter } from '../../runtime/net/metadata-filter.ts';
import { tlsField } from '../../runtime/net/tls.ts';
import { digestField } from './auth/digest.ts';
import { oauth2Field } from './auth/oauth2.ts';
import { signingFields } from './auth/signing.ts';

const statuses = z.array(z.int());

export const proxyUrl = z
  .string()
  .refine((text) => text === '' || (/^https?:\/\//.test(text) && URL.canParse(text)), 'expected http://HOST:PORT')
  .transform((text) => (text === '' ? undefined : new URL(text)))
  .prefault('')
  .describe('An HTTP proxy. Without it, `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` apply.');

export function verbField(usual: string): z.ZodDefault<z.ZodString> {
  return z.string().regex(TOKEN, 'this is not an HTTP method').default(usual).describe('The method of each request.');
}

const transport = z.strictObject({
  dial_context: z
    .strictObject({
      timeout: duration.prefault('30s').describe('Longest wait for a new connection.'),
      keep_alive: duration.prefault('15s').describe('Quiet time before TCP checks that the peer is still there.'),
    })
    .prefault({})
    .describe('How connections are made.'),
  force_http2: z.boolean().default(true).describe('Has no effect: requests use HTTP/1.1.'),
  max_idle_connections: count.default(100).describe('Has no effect: idle connections close after a time.'),
  idle_connection_timeout: duration.prefault('90s').describe('Longest that an idle connection is kept.'),
  tls_handshake_timeout: duration.prefault('10s').describe('Added to the wait for a new connection.'),
  expect_continue_timeout: duration.prefault('1s').describe('Has no effect: a body is always sent at once.'),
});

export const httpClientFields = {
  url: interpolation.describe('Where to send each request. Text from a message is escaped for its place in the URL.'),
  verb: verbField('POST'),
  headers: headerTemplates.prefault({}).describe('Headers of each request.'),
  metadata: includeFilter.describe('The metadata to send as headers.'),
  payload: interpolation.optional().describe('The body of each request, in place of the message.'),
  extract_headers: includeFilter.describe('The headers of a response to keep as metadata, by their lower-case names.'),
  timeout: optionalDuration
    .unwrap()
    .prefault('5s')
    .describe('Longest wait with no progress, once the request can have arrived.'),
  max_response_size: size
    .refine((bytes) => bytes > 0, 'must be above 0')
    .prefault('128MiB')
    .describe('A larger response, once decompressed, fails its request.'),
  rate_limit: z.string().default('').describe('The label of a rate limit that each attempt waits for.'),
  retries: count.default(3).describe('How often to repeat a request that failed.'),
  retry_period: duration.prefault('1s').describe('The wait before repeating one.'),
  max_retry_backoff: duration
    .prefault('300s')
    .describe('The longest wait after a status in `backoff_on`, or for `Retry-After`.'),
  backoff_on: statuses.default([429]).describe('Statuses after which the wait doubles each time.'),
  drop_on: statuses.default([]).describe('Statuses that refuse the message, so that the request is not repeated.'),
  successful_on: statuses.default([]).describe('Statuses besides 2xx that count as success.'),
  ...signingFields,
  oauth2: oauth2Field,
  digest_auth: digestField,
  negotiate: unsupported({
    enabled: false,
    api: 'pure',
    user_only_for_fallback: false,
    user: { domain: '', name: '', password: '' },
    kerberos: { config_file_path: '', ccname: '' },
  }),
  tls: tlsField,
  proxy_url: proxyUrl,
  transport: transport.prefault({}).describe('Settings of connections.'),
  dump_request_log_level: z
    .string()
    .regex(/^(|trace|debug|info|warn|error|fatal)$/i, 'expected TRACE, DEBUG, INFO, WARN, ERROR or FATAL')
    .default('')
    .describe('Log each request and response at this level, with their bodies but no header values.'),
};

export type HttpClientSettings = z.output<z.ZodObject<typeof httpClientFields>>;
