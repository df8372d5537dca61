/** A port that serves routes, with TLS, a password, CORS and limits. The program's own port is one, as is an input's. */
import * as http from 'node:http';
import type { Socket } from 'node:net';
import { after, type Awaitable } from '../../../core/base/awaitable.ts';
import { sleep } from '../../../core/base/clock.ts';
import { describeError } from '../../../core/base/errors.ts';
import type { Logger } from '../../../core/component/context.ts';
import { formatAddress, parseAddress } from '../address.ts';
import { KEEP_ALIVE_MS } from '../dial.ts';
import { listen } from '../listen.ts';
import { serverIdentity } from '../tls.ts';
import { applyCors } from './cors.ts';
import type { ListenerSettings } from './listener-fields.ts';
import { passwordCheck, type PasswordCheckSettings } from './password-check.ts';
import { replyText } from './reply.ts';
import type { Router } from './router.ts';
import { SlowSenders } from './slow-senders.ts';

/** Above the 60 s for which load balancers usually keep an idle connection, so that they are the ones to close it. */
const IDLE_MS = 65_000;
const HEADER_BYTES = 64 * 1024;
/** How long answers that are on their way may hold up a shutdown. */
const GOODBYE_MS = 1000;

/** Node hands over the connection of any request that offers an upgrade, such as Java's offer of HTTP/2 with a POST. */
class UpgradesOnlyToWebSocket extends http.IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}

export class Listener {
  private server: http.Server | undefined;
  private sweeper: NodeJS.Timeout | undefined;
  private readonly sockets = new Set<Socket>();
  private readonly checkPassword: ReturnType<typeof passwordCheck> | undefined;

  /** It only checks the settings. */
  constructor(
    private readonly settings: ListenerSettings & { address: string; basic_auth?: PasswordCheckSettings },
    private readonly router: Router,
    private readonly log: Logger,
  ) {
    parseAddress(settings.address);
    if ((settings.cert_file === '') !== (settings.key_file === '')) throw new Error('give both cert_file and key_file');
    this.checkPassword = settings.basic_auth?.enabled ? passwordCheck(settings.basic_auth) : undefined;
  }

  /** Returns the URL that it listens at. */
  async start(): Promise<string> {
    const { address, cert_file: cert, key_file: key, max_connections: most, read_timeout: patience } = this.settings;
    const checkEveryMs = Math.ceil(Math.min(patience / 4 || 1000, 1000));
    const options = {
      IncomingMessage: UpgradesOnlyToWebSocket,
      maxHeaderSize: HEADER_BYTES,
      requestTimeout: 0,
      headersTimeout: Math.ceil(patience),
      connectionsCheckingInterval: checkEveryMs,
      keepAliveTimeout: IDLE_MS,
      keepAlive: true,
      keepAliveInitialDelay: KEEP_ALIVE_MS,
    };
    const server = cert
      ? (await import('node:https')).createServer({
          ...options,
          ...serverIdentity(cert, key),
          handshakeTimeout: patience,
        })
      : http.createServer(options);
    server.on('request', this.serve).on('upgrade', this.serveUpgrade).on('connection', this.track);
    await listen(server, parseAddress(address), most, this.log);
    this.server = server;
    if (patience > 0) {
      const slowSenders = new SlowSenders(patience);
      server.on('request', (_, response) => slowSenders.watch(response));
      this.sweeper = setInterval(() => slowSenders.sweep(), checkEveryMs).unref();
    }
    return `${cert ? 'https' : 'http'}://${formatAddress(server.address()!)}`;
  }

  async stop(): Promise<void> {
    const { server } = this;
    this.server = undefined;
    server?.close();
    clearInterval(this.sweeper);
    for (const deadline = performance.now() + GOODBYE_MS; this.sockets.size > 0 && performance.now() < deadline;) {
      server?.closeIdleConnections();
      await sleep(5);
    }
    for (const socket of this.sockets) socket.destroy();
  }

  private readonly track = (socket: Socket): void => {
    this.sockets.add(socket.on('close', () => this.sockets.delete(socket)));
  };

  private readonly serve = (request: http.IncomingMessage, response: http.ServerResponse): void => {
    try {
      const pending = this.admit(request, response);
      if (pending instanceof Promise) pending.catch((error: unknown) => this.fail(response, error));
    } catch (error) {
      this.fail(response, error);
    }
  };

  /** It is routed as any request is. A handler that accepts it takes the socket from the response. */
  private readonly serveUpgrade = (request: http.IncomingMessage, socket: Socket, head: Buffer): void => {
    socket.on('error', () => socket.destroy()).unshift(head);
    const response = new http.ServerResponse(request);
    response.shouldKeepAlive = false;
    try {
      response.on('finish', () => socket.destroySoon()).assignSocket(socket);
    } catch {
      // An earlier request on this connection is still being answered.
      return void socket.destroy();
    }
    this.serve(request, response);
  };

  private admit(request: http.IncomingMessage, response: http.ServerResponse): Awaitable<void> {
    // A browser sends no credentials with a preflight.
    if (applyCors(this.settings.cors, request, response)) return;
    if (this.checkPassword === undefined) return this.route(request, response);
    return after(this.checkPassword(request.headers.authorization), (verdict) => {
      if (verdict === 'right') return this.route(withoutPassword(request), response);
      if (verdict === 'busy') return replyText(response, 429, 'Too Many Requests', { 'Retry-After': '1' });
      const challenge = `Basic realm=${JSON.stringify(this.settings.basic_auth!.realm)}, charset="UTF-8"`;
      replyText(response, 401, 'Unauthorized', { 'WWW-Authenticate': challenge });
    });
  }

  private route(request: http.IncomingMessage, response: http.ServerResponse): Awaitable<void> {
    const match = this.router.find(request.url ?? '');
    return match ? match.handler(request, response, match.parameters) : replyText(response, 404, '404 page not found');
  }

  private fail(response: http.ServerResponse, error: unknown): void {
    this.log.limited.error(`Cannot answer a request: ${describeError(error)}`);
    if (response.headersSent) response.destroy();
    else replyText(response, 500, 'Internal Server Error');
  }
}

/** Headers become metadata, which is stored and sent on. The port's own password must not be. */
function withoutPassword(request: http.IncomingMessage): http.IncomingMessage {
  const { rawHeaders } = request;
  for (let index = 0; index < rawHeaders.length; index += 2) {
    if (rawHeaders[index]!.toLowerCase() === 'authorization') rawHeaders[index + 1] = 'Basic';
  }
  return request;
}
