import { z } from 'zod';
import type { RouteHandler } from '../../core/component/context.ts';
import { define } from '../../core/component/define.ts';
import { duration, size } from '../../core/component/fields.ts';
import { optionalRateLimit } from '../../core/component/rate-limit.ts';
import { refusingOtherSites } from '../../runtime/net/server/cors.ts';
import { listenerFields } from '../../runtime/net/server/listener-fields.ts';
import { Listener } from '../../runtime/net/server/listener.ts';
import { syncResponseField } from '../../runtime/net/server/reply.ts';
import { Router } from '../../runtime/net/server/router.ts';
import { Posts } from './server/posts.ts';
import { asksForWebSocket, WebSockets } from './server/websockets.ts';

const path = z.string().regex(/^(\/|$)/, 'a path starts with /');

export default define({
  kind: 'input',
  name: 'http_server',
  summary: 'Takes messages from HTTP requests and WebSockets, and answers a request once its message is safe.',
  details: `A body is one message, and a multipart body a batch. The answer is 200 once the message is in the buffer or, with
none, delivered. Otherwise it is 502 (it failed), 408 (\`timeout\`), 413 (too large), 429 (rate limit) or 503 (full, or
stopping). What a browser sends from another site's page gets 403, unless \`cors\` allows that origin.

Metadata: \`http_server_user_agent\`, \`http_server_request_path\`, \`http_server_verb\`, \`http_server_remote_ip\`, and each
header, query parameter and path parameter. Cookies and credentials [are kept apart](../http.md#credentials-in-requests). Over TLS also \`http_server_tls_version\` and
\`http_server_tls_cipher_suite\`.

\`cert_file\`, \`key_file\`, \`cors\`, \`max_connections\` and \`read_timeout\` apply to an \`address\` of its own. The program's
port takes them from the top-level \`http\`.`,
  config: z
    .strictObject({
      address: z
        .string()
        .default('')
        .describe("Where to listen, such as `0.0.0.0:8080`. By default, on the program's port."),
      path: path
        .default('/post')
        .describe('The path for requests. `{name}` matches a segment, and a final `/` any rest.'),
      ws_path: path.default('/post/ws').describe('The path for WebSockets; empty for none.'),
      ws_welcome_message: z.string().default('').describe('Sent to each WebSocket as it connects.'),
      ws_rate_limit_message: z
        .string()
        .default('')
        .describe('Sent to a WebSocket for each message that has to wait for the rate limit.'),
      allowed_verbs: z.array(z.string()).min(1).default(['POST']).describe('The methods that `path` takes.'),
      timeout: duration
        .prefault('5s')
        .describe('Longest wait for a message to be safe. It may still be delivered after the 408.'),
      rate_limit: z.string().default('').describe('The label of a rate limit for requests and WebSocket messages.'),
      max_body_size: size
        .refine((bytes) => bytes > 0, 'must be above 0')
        .prefault('64MiB')
        .describe('The largest body or WebSocket message.'),
      ...listenerFields,
      sync_response: syncResponseField,
    })
    .refine(
      ({ address, cert_file, key_file }) => address !== '' || cert_file + key_file === '',
      'cert_file and key_file need an address; for the shared port, set them under the top-level http',
    ),
  target: ({ address }) => address,
  create(settings, context) {
    const rateLimit = optionalRateLimit(context, settings.rate_limit);
    const posts = new Posts(settings, rateLimit, context);
    const webSockets = new WebSockets(settings, rateLimit, context);
    const router = new Router();
    const listener = settings.address === '' ? undefined : new Listener(settings, router, context.log);

    function route(at: string, description: string, handler: RouteHandler): void {
      if (at === '') return;
      if (listener) router.add(at, refusingOtherSites(handler));
      else context.route(at, description, refusingOtherSites(handler));
    }

    if (settings.path === settings.ws_path) {
      route(settings.path, 'Post a message, or send messages over a WebSocket.', (request, response, parameters) =>
        (asksForWebSocket(request) ? webSockets : posts).handle(request, response, parameters),
      );
    } else {
      route(settings.path, 'Post a message.', posts.handle);
      route(settings.ws_path, 'Send messages over a WebSocket.', webSockets.handle);
    }

    return {
      async connect() {
        if (listener) context.log.info(`Receiving HTTP messages at ${await listener.start()}${settings.path}`);
      },
      async run(emit, signal) {
        await Promise.all([posts.run(emit, signal), webSockets.run(emit, signal)]);
      },
      close() {
        webSockets.close();
        return listener?.stop();
      },
    };
  },
});
