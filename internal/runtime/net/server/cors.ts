import type { IncomingMessage, ServerResponse } from 'node:http';
import { z } from 'zod';
import type { RouteHandler } from '../../../core/component/context.ts';
import { canonicalName } from '../headers.ts';
import { replyText } from './reply.ts';

const ALLOW_ORIGIN = 'Access-Control-Allow-Origin';
const ALWAYS_ALLOWED = ['Accept', 'Accept-Language', 'Content-Language', 'Origin'];

export const corsField = z
  .strictObject({
    enabled: z.boolean().default(false).describe('Whether pages from other origins may call this server.'),
    allowed_origins: z.array(z.string()).default([]).describe('The origins that may; `*` for all.'),
    allowed_headers: z
      .array(z.string())
      .default([])
      .describe(`The headers that they may send, besides ${ALWAYS_ALLOWED.join(', ')}.`),
    allowed_methods: z
      .array(z.string())
      .default(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'])
      .describe('The methods that they may use.'),
  })
  .refine((cors) => !cors.enabled || cors.allowed_origins.length > 0, 'cors needs at least one of allowed_origins')
  .prefault({})
  .describe('Cross-origin resource sharing.');

export type CorsSettings = z.output<typeof corsField>;

function allowsOrigin({ enabled, allowed_origins: origins }: CorsSettings, origin: string): boolean {
  return enabled && (origins.includes('*') || origins.includes(origin));
}

/** Adds the headers that a browser looks for. Returns true if the request was a preflight, which it has then answered. */
export function applyCors(cors: CorsSettings, { method, headers }: IncomingMessage, response: ServerResponse): boolean {
  if (!cors.enabled) return false;
  const { origin, 'access-control-request-method': wantedMethod } = headers;
  const isPreflight = method === 'OPTIONS' && wantedMethod !== undefined;
  const anyOrigin = cors.allowed_origins.includes('*');
  if (!anyOrigin) response.setHeader('Vary', 'Origin');
  if (origin !== undefined && allowsOrigin(cors, origin)) {
    if (isPreflight)
      response.statusCode = preflight(cors, wantedMethod, headers['access-control-request-headers'] ?? '', response);
    if (response.statusCode === 200) response.setHeader(ALLOW_ORIGIN, anyOrigin ? '*' : origin);
  }
  if (isPreflight) response.end();
  return isPreflight;
}

function preflight(cors: CorsSettings, method: string, headers: string, response: ServerResponse): number {
  if (!cors.allowed_methods.some((allowed) => allowed.toUpperCase() === method)) return 405;
  const wanted = headers
    .split(',')
    .map((name) => canonicalName(name.trim()))
    .filter((name) => name !== '' && !ALWAYS_ALLOWED.includes(name));
  const allowed = cors.allowed_headers.map(canonicalName);
  if (!allowed.includes('*') && wanted.some((name) => !allowed.includes(name))) return 403;
  response.setHeader('Access-Control-Allow-Methods', method);
  if (wanted.length > 0) response.setHeader('Access-Control-Allow-Headers', wanted.join(','));
  return 200;
}

/**
 * A browser lets any page post a form or open a WebSocket, with the user's credentials, and leaves it to the server to
 * refuse. The port that took the request has applied its `cors` already, so the response shows whether that allows it.
 */
export function refusingOtherSites(handler: RouteHandler): RouteHandler {
  return (request, response, parameters) =>
    isFromOtherSite(request) && !response.hasHeader(ALLOW_ORIGIN)
      ? replyText(response, 403, 'Pages from this origin may not send messages; see cors.allowed_origins')
      : handler(request, response, parameters);
}

/** `Sec-Fetch-Site` stays true behind a proxy that changes `Host`, but browsers send it only to HTTPS and loopback. */
function isFromOtherSite({ headers: { 'sec-fetch-site': site, origin, host } }: IncomingMessage): boolean {
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  if (origin === undefined) return false;
  return !URL.canParse(origin) || new URL(origin).host !== host?.toLowerCase();
}
