/** The one HTTP client: credentials, redirects, rate limit and retries, and what each status means for a message. */
import { STATUS_CODES } from 'node:http';
import { Backoff } from '../../core/base/backoff.ts';
import { asBuffer } from '../../core/base/bytes.ts';
import { sleep } from '../../core/base/clock.ts';
import { asError, describeError, Doubt, ExpectedError, Objection, Refusal } from '../../core/base/errors.ts';
import { formatSeconds } from '../../core/base/wording.ts';
import type { Context, Counter, LogLevel, Timer } from '../../core/component/context.ts';
import type { RateLimit } from '../../core/component/contracts.ts';
import { optionalRateLimit, waitForTurn } from '../../core/component/rate-limit.ts';
import { parseAddress, serverOf } from '../../runtime/net/address.ts';
import { knock } from '../../runtime/net/dial.ts';
import { firstValue } from '../../runtime/net/headers.ts';
import { Silence, SILENCE_MS } from '../../runtime/net/patience.ts';
import { configuredUrl } from '../../runtime/net/url-template.ts';
import type { Authenticator } from './auth/authenticator.ts';
import { digestAuthenticator } from './auth/digest.ts';
import { oauth2Authenticator } from './auth/oauth2.ts';
import { signer } from './auth/signing.ts';
import type { HttpClientSettings } from './client-fields.ts';
import { proxyChooser } from './proxy.ts';
import { isSameServer, redirected } from './redirect.ts';
import { openTransport, type Exchange, type HttpRequest, type HttpResponse } from './transport.ts';

/** The statuses that blame the request's own content. */
const OBJECTING_STATUSES = new Set([400, 413, 414, 422, 431]);
/** Those that say that the server or the login is no good. Any other below 502 may be about one request, or about all. */
const OUTAGE_STATUSES = new Set([401, 407, 408, 421, 425, 426, 429, 501]);
const LONG_PAUSE_MS = 10_000;
const MOST_REDIRECTS = 10;
const QUOTED_BYTES = 1024;
const DUMPED_BYTES = 16 * 1024;

const statuses = new WeakMap<object, number>();

/** The status that made `send` throw, if the server answered at all. */
export function statusOf(error: unknown): number | undefined {
  const { cause } = asError(error);
  return statuses.get(asError(cause ?? error));
}

interface Connection {
  readonly exchange: Exchange;
  readonly authenticator: Authenticator;
}

export class HttpClient {
  private connection: Connection | undefined;
  private readonly rateLimit: RateLimit | undefined;
  private latency: Timer | undefined;
  /** When the server has said that it may be asked again. */
  private notBefore = 0;
  private lastStatus = 0;
  private pauses = 0;
  /** By the first digit of the status. */
  private readonly answers: (Counter | undefined)[] = [];

  constructor(
    private readonly settings: HttpClientSettings,
    private readonly context: Context,
    /** Whether the engine repeats what has failed here, for as long as it takes. */
    private readonly isOutlasted: boolean = false,
  ) {
    this.rateLimit = optionalRateLimit(context, settings.rate_limit);
  }

  /** Reads the URL, certificates and keys, once, and throws a `FatalError` if they cannot work. `send` calls it too. */
  prepare(): Connection {
    if (this.connection) return this.connection;
    const { settings } = this;
    if (settings.url.fixed !== undefined) configuredUrl(settings.url.fixed);
    const exchange = openTransport(settings, this.context.stopped);
    return (this.connection = { exchange, authenticator: authenticatorFor(settings, exchange) });
  }

  /** Throws unless the server, or its proxy, takes a connection. A request of our own could have an effect. */
  async check(signal: AbortSignal): Promise<void> {
    const { url, proxy_url } = this.settings;
    const server = serverOf({ url });
    if (server === '') return;
    const proxy = proxyChooser(proxy_url)(new URL(url.source));
    if (proxy && !proxy.protocol.startsWith('http')) return;
    await knock(parseAddress(proxy ? serverOf({ url: proxy.href }) : server), signal);
  }

  readonly isSuccess = (status: number): boolean => {
    const { backoff_on, drop_on, successful_on } = this.settings;
    if (drop_on.includes(status) || backoff_on.includes(status)) return false;
    return (status >= 200 && status < 300) || successful_on.includes(status);
  };

  /** A successful response. Throws a `Refusal` if the request is at fault, and any other error once retries run out. */
  async send(request: HttpRequest, signal: AbortSignal, tries?: 'once'): Promise<HttpResponse> {
    const connection = this.prepare();
    const { retries, retry_period: period, max_retry_backoff: longest, backoff_on } = this.settings;
    const began = performance.now();
    let backoff: Backoff | undefined;
    for (let attempt = 0; ; attempt++) {
      let wait = period;
      try {
        if (this.notBefore > performance.now()) await this.pause(this.notBefore - performance.now(), signal);
        await waitForTurn(this.rateLimit, signal);
        const response = await this.follow(connection, request, signal);
        this.lastStatus = response.status;
        if (this.isSuccess(response.status)) return response;
        if (backoff_on.includes(response.status)) wait = (backoff ??= new Backoff(period, longest)).nextDelay();
        if (backoff || response.status === 429 || response.status === 503)
          this.notBefore = Math.max(this.notBefore, performance.now() + Math.min(retryAfter(response), longest));
        throw this.failure(request, response);
      } catch (error) {
        if (error instanceof Refusal) throw error;
        // Health must not wait for the last of the retries to show a silent link.
        const isSilent = this.isOutlasted && error instanceof Silence && performance.now() - began > SILENCE_MS / 2;
        if (attempt >= retries || isSilent || tries === 'once' || signal.aborted)
          throw statusOf(error) ? error : new ExpectedError(`${request.url.origin}: ${describeError(error)}`);
      }
      await this.pause(wait, signal);
    }
  }

  /** Nothing else knows of a wait between two tries, however long it is. */
  private async pause(ms: number, signal: AbortSignal): Promise<void> {
    if (ms < LONG_PAUSE_MS) return sleep(ms, signal);
    const { health } = this.context;
    this.pauses++;
    health.raise(this, {
      health: 'failing',
      kind: this.lastStatus >= 400 ? `HTTP ${this.lastStatus}` : 'waiting to try again',
      advice: `The next try is in ${formatSeconds(ms / 1000)}.`,
    });
    await sleep(ms, signal);
    if (--this.pauses === 0) health.clear(this);
  }

  private async follow(
    { exchange, authenticator }: Connection,
    first: HttpRequest,
    signal: AbortSignal,
  ): Promise<HttpResponse> {
    let request = first;
    let trusted = true;
    let challenged = false;
    for (let redirects = 0; redirects <= MOST_REDIRECTS;) {
      const credentials = trusted ? await authenticator.authorize(request, signal) : undefined;
      const sent = credentials ? { ...request, headers: { ...request.headers, Authorization: credentials } } : request;
      const started = performance.now();
      const response = await exchange(sent, signal);
      this.record(sent, response, performance.now() - started);
      if (this.isSuccess(response.status)) return response;
      if (response.status === 401 && trusted && !challenged && authenticator.challenged?.(response, credentials)) {
        challenged = true;
        continue;
      }
      const next = redirected(request, response);
      if (next === undefined) return response;
      trusted &&= isSameServer(request.url, next.url);
      request = next;
      redirects++;
    }
    throw new ExpectedError(`more than ${MOST_REDIRECTS} redirects`);
  }

  /** It names only the origin, since a path or query often holds a key. The rest is Bento's, which configs match on. */
  private failure({ url }: HttpRequest, { status, body }: HttpResponse): Error {
    const quoted = body.toString('utf8', 0, QUOTED_BYTES).replace(/[\r\n]/g, '');
    const why = status >= 300 && status < 400 ? 'this redirect is not safe to follow; correct the url' : quoted;
    const text = `${url.origin}: HTTP request returned unexpected response code (${status}): ${status} ${STATUS_CODES[status] ?? ''}, Error: ${why}`;
    const error = this.blame(status, text);
    statuses.set(error, status);
    return error;
  }

  private blame(status: number, text: string): Error {
    const { drop_on, backoff_on } = this.settings;
    if (drop_on.includes(status)) return new Refusal(text);
    if (backoff_on.includes(status) || OUTAGE_STATUSES.has(status) || status < 400 || status > 501)
      return new ExpectedError(text);
    return new (OBJECTING_STATUSES.has(status) ? Objection : Doubt)(text, String(status));
  }

  private record(request: HttpRequest, response: HttpResponse, ms: number): void {
    const { metrics, log } = this.context;
    (this.latency ??= metrics.timer('http_request_latency_ns')).record(ms * 1e6);
    const kind = Math.floor(response.status / 100);
    (this.answers[kind] ??= metrics.counter(`http_request_code_${kind}xx`)).add(1);

    const level = this.settings.dump_request_log_level;
    if (level === '') return;
    const describe = ({ headers, body }: HttpRequest | HttpResponse): object => ({
      headers: Object.keys(headers),
      body: body && asBuffer(body).toString('utf8', 0, DUMPED_BYTES),
    });
    log[level.toLowerCase() as LogLevel](
      `${request.method} ${request.url.origin} was answered with ${response.status}`,
      {
        request: describe(request),
        response: describe(response),
      },
    );
  }
}

function authenticatorFor(settings: HttpClientSettings, exchange: Exchange): Authenticator {
  if (settings.oauth2.enabled) return oauth2Authenticator(settings.oauth2, exchange);
  return settings.digest_auth.enabled ? digestAuthenticator(settings.digest_auth) : { authorize: signer(settings) };
}

/** In milliseconds; 0 if the server named no time. */
function retryAfter({ headers }: HttpResponse): number {
  const text = firstValue(headers['retry-after']) ?? '';
  // A date is by the server's clock, which ours may be hours from.
  const now = Date.parse(firstValue(headers.date) ?? '') || Date.now();
  return (/^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - now) || 0;
}
