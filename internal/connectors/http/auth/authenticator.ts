import type { Awaitable } from '../../../core/base/awaitable.ts';
import type { HttpRequest, HttpResponse } from '../transport.ts';

export interface Authenticator {
  /** The `Authorization` header of a request, if there is one to give yet. */
  authorize(request: HttpRequest, signal: AbortSignal): Awaitable<string | undefined>;
  /** Learns from a 401 to the header `sent`, and says whether the request is worth repeating at once. */
  challenged?(response: HttpResponse, sent: string | undefined): boolean;
}
