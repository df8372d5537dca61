/** One HTTP request and its response, over pooled connections. Knows nothing of retries, redirects or credentials. */
import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { pipeline, Readable } from 'node:stream';
import { promisify } from 'node:util';
import { createGunzip, gunzip } from 'node:zlib';
import type * as Undici from 'undici';
import { errorCode, ExpectedError, Refusal } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { onAbort } from '../../core/base/roster.ts';
import type { Headers } from '../../runtime/net/headers.ts';
import { Patience, type Watch } from '../../runtime/net/patience.ts';
import { tlsOptions } from '../../runtime/net/tls.ts';
import type { HttpClientSettings } from './client-fields.ts';
import { proxyChooser } from './proxy.ts';

const undici = lazyPackage<typeof Undici>('undici');

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Headers;
  readonly body: Uint8Array | undefined;
  /** For a request whose body is wanted as it arrives, with no limit of time or size: the statuses that it applies to. */
  readonly streams?: (status: number) => boolean;
  /** Only the status matters, so all but the start of the body is dropped, and it may be of any size. */
  readonly ignoresBody?: boolean;
}

export interface HttpResponse {
  readonly status: number;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  /** Empty if there is a `stream`. */
  readonly body: Buffer;
  readonly stream?: Readable;
}

export type Exchange = (request: HttpRequest, signal: AbortSignal) => Promise<HttpResponse>;

const NO_BODY = Buffer.alloc(0);

/** Undici tells a handler that its request starts, and then, in the same turn, tells this channel on which socket. */
let starting: ((socket: Socket) => void) | undefined;
subscribe('undici:client:sendHeaders', (event) => {
  starting?.((event as { socket: Socket }).socket);
  starting = undefined;
});

/** Idle connections keep no program alive, and all are closed once `stopped` aborts. */
export function openTransport(settings: HttpClientSettings, stopped: AbortSignal): Exchange {
  const dispatcherFor = dispatchers(settings, stopped);
  const patience = new Patience();
  return async (request, signal) => {
    signal.throwIfAborted();
    const { method, url, body } = request;
    // Whoever asks for an encoding gets the body as it was sent.
    const decodes = !request.ignoresBody && !('Accept-Encoding' in request.headers || 'Range' in request.headers);
    const headers = decodes ? { 'Accept-Encoding': 'gzip', ...request.headers } : request.headers;
    const response = await new Promise<HttpResponse>((resolve, reject) => {
      const options = { origin: url.origin, path: url.pathname + url.search, method, headers, body: body ?? null };
      dispatcherFor(url).dispatch(options, new ResponseReader(request, settings, patience, signal, resolve, reject));
    });
    const isPacked = decodes && response.headers['content-encoding'] === 'gzip';
    return isPacked ? unpack(response, settings.max_response_size) : response;
  };
}

function dispatchers(settings: HttpClientSettings, stopped: AbortSignal): (url: URL) => Undici.Dispatcher {
  const { Agent, ProxyAgent } = undici();
  const { dial_context: dial, tls_handshake_timeout: handshake, idle_connection_timeout: idle } = settings.transport;
  const connect = {
    ...tlsOptions(settings.tls),
    timeout: dial.timeout && dial.timeout + handshake,
    keepAliveInitialDelay: dial.keep_alive,
    // A request's progress is read off its socket, which HTTP/2 would share with others.
    allowH2: false,
  };
  // `timeout` is kept by our own timer, which also covers connecting.
  const options = {
    connect,
    allowH2: false,
    headersTimeout: 0,
    bodyTimeout: 0,
    ...(idle > 0 && { keepAliveMaxTimeout: idle }),
  };
  const viaProxy = { ...options, requestTls: connect, proxyTls: connect, proxyTunnel: false };
  const proxyFor = proxyChooser(settings.proxy_url);
  const byProxy = new Map<string | undefined, Undici.Dispatcher>();
  stopped.addEventListener('abort', () => void Promise.allSettled([...byProxy.values()].map((each) => each.destroy())));
  return (url) => {
    const uri = proxyFor(url)?.href;
    if (!byProxy.has(uri)) byProxy.set(uri, uri ? new ProxyAgent({ ...viaProxy, uri }) : new Agent(options));
    return byProxy.get(uri)!;
  };
}

class ResponseReader implements Undici.Dispatcher.DispatchHandler {
  private controller: Undici.Dispatcher.DispatchController | undefined;
  private failure: Error | undefined;
  private status = 0;
  private headers: HttpResponse['headers'] = {};
  private readonly chunks: Buffer[] = [];
  private size = 0;
  private stream: Readable | undefined;
  private sockets: Socket[] = [];
  private readonly watch: Watch;
  private readonly stopListening: () => void;

  constructor(
    private readonly request: HttpRequest,
    private readonly limits: Pick<HttpClientSettings, 'timeout' | 'max_response_size'>,
    patience: Patience,
    signal: AbortSignal,
    private readonly resolve: (response: HttpResponse) => void,
    private readonly reject: (error: Error) => void,
  ) {
    // A feed may hold back even its headers until it has something to say.
    const limitMs = (request.streams ? undefined : limits.timeout) || Infinity;
    const wait = { sockets: (): Socket[] => this.sockets, answers: (): number => this.status + this.size, limitMs };
    this.watch = patience.watch(wait, (error) => this.fail(error));
    this.stopListening = onAbort(signal, this.cancel);
  }

  onRequestStart(controller: Undici.Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.failure) controller.abort(this.failure);
    starting = (socket) => {
      this.sockets = [socket];
      this.watch.restart();
    };
  }

  onResponseStart(
    controller: Undici.Dispatcher.DispatchController,
    status: number,
    headers: HttpResponse['headers'],
  ): void {
    this.status = status;
    this.headers = headers;
    if (!this.request.streams?.(status)) return;
    this.watch.cancel();
    this.stream = new Readable({ read: () => controller.resume() });
    // Its reader gets the error. This only covers the moment before there is one.
    this.stream.on('error', () => {}).on('close', this.cancel);
    this.resolve({ status, headers, body: NO_BODY, stream: this.stream });
  }

  onResponseData(controller: Undici.Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.stream) {
      if (!this.stream.push(chunk)) controller.pause();
    } else if (this.request.ignoresBody) {
      if (this.chunks.length === 0) this.chunks.push(chunk);
    } else if ((this.size += chunk.length) > this.limits.max_response_size) {
      this.fail(tooLarge(this.limits.max_response_size));
    } else {
      this.chunks.push(chunk);
    }
  }

  onResponseEnd(): void {
    this.watch.answered();
    this.finish();
    this.stream?.push(null);
    this.resolve({ status: this.status, headers: this.headers, body: Buffer.concat(this.chunks) });
  }

  onResponseError(_: unknown, error: Error): void {
    this.finish();
    this.stream?.destroy(error);
    this.reject(error);
  }

  private readonly cancel = (): void => this.fail(new ExpectedError('the request was cancelled'));

  private fail(error: Error): void {
    this.failure = error;
    this.controller?.abort(error);
    this.onResponseError(undefined, error);
  }

  private finish(): void {
    this.controller = undefined;
    this.watch.cancel();
    this.stopListening();
  }
}

async function unpack(response: HttpResponse, limit: number): Promise<HttpResponse> {
  const headers = { ...response.headers, 'content-encoding': undefined, 'content-length': undefined };
  if (response.stream) return { ...response, headers, stream: pipeline(response.stream, createGunzip(), () => {}) };
  if (response.body.length === 0) return response;
  try {
    return { ...response, headers, body: await promisify(gunzip)(response.body, { maxOutputLength: limit }) };
  } catch (error) {
    throw errorCode(error) === 'ERR_BUFFER_TOO_LARGE' ? tooLarge(limit) : error;
  }
}

/** Asking again would only fetch it again. */
function tooLarge(limit: number): Error {
  return new Refusal(`the response is larger than max_response_size (${limit} bytes)`);
}
