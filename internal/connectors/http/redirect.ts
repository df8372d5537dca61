import { firstValue } from '../../runtime/net/headers.ts';
import type { HttpRequest, HttpResponse } from './transport.ts';

/** Any other header may be a credential, whatever it is called. */
const HARMLESS_HEADERS = new Set([
  'Accept',
  'Accept-Encoding',
  'Content-Encoding',
  'Content-Type',
  'Range',
  'User-Agent',
]);

/**
 * The request that a response asks for instead, if it is safe to make. Browsers follow a 301, 302 or 303 to a POST with a
 * GET that has no body, so a login page would pass for a delivery. Only 307 and 308 ask for the same request again.
 */
export function redirected(request: HttpRequest, { status, headers }: HttpResponse): HttpRequest | undefined {
  const onlyReads = request.method === 'GET' || request.method === 'HEAD';
  if (status !== 307 && status !== 308 && !(onlyReads && status >= 301 && status <= 303)) return undefined;
  const location = firstValue(headers['location']);
  if (location === undefined || !URL.canParse(location, request.url.href)) return undefined;
  const url = new URL(location, request.url);
  if (url.protocol !== 'https:' && url.protocol !== request.url.protocol) return undefined;
  if (isSameServer(request.url, url)) {
    url.username = request.url.username;
    url.password = request.url.password;
    return { ...request, url };
  }
  // With its credentials gone, a write that another host accepts may not have been delivered at all.
  if (!onlyReads) return undefined;
  const harmless = Object.entries(request.headers).filter(([name]) => HARMLESS_HEADERS.has(name));
  return { ...request, url, headers: Object.fromEntries(harmless), body: undefined };
}

/** The same origin, or the same host moving from plain HTTP to HTTPS on the usual ports. */
export function isSameServer(from: URL, to: URL): boolean {
  return from.origin === to.origin || (from.port === '' && to.origin === `https://${from.hostname}`);
}
