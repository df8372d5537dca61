/** The answers that a server gives: plain ones of its own, and those that `sync_response` made. */
import type { ServerResponse } from 'node:http';
import { gzip } from 'node:zlib';
import { z } from 'zod';
import { Refusal } from '../../../core/base/errors.ts';
import { interpolation } from '../../../core/component/fields.ts';
import type { Batch } from '../../../core/message/message.ts';
import { addHeaders, addMetadataHeaders, headerTemplates, type Headers } from '../headers.ts';
import { includeFilter } from '../metadata-filter.ts';
import { encodeMultipart } from '../multipart.ts';

const BYTES = 'application/octet-stream';
/** A smaller body fits one packet as it is. */
const WORTH_COMPRESSING = 1400;
/** A client that reads nothing of its answer for this long is dropped, or it would hold that memory for ever. */
const STALLED_MS = 120_000;

export const syncResponseField = z
  .strictObject({
    status: interpolation.prefault('200').describe('Its status.'),
    headers: headerTemplates.prefault({ 'Content-Type': BYTES }).describe('Its headers.'),
    metadata_headers: includeFilter.describe('The metadata to send as headers too.'),
  })
  .prefault({})
  .describe('The answer to a request whose message reached a `sync_response`.');

export type SyncResponseSettings = z.output<typeof syncResponseField>;

export function replyText(response: ServerResponse, status: number, text: string, headers: Headers = {}): void {
  const body = Buffer.from(`${text}\n`);
  const own = {
    'Content-Type': 'text/plain; charset=utf-8',
    'X-Content-Type-Options': 'nosniff',
    'Content-Length': body.length,
  };
  response.writeHead(status, { ...own, ...headers }).end(body);
}

/** Throws a `Refusal`, having sent nothing, if the messages cannot make a response. */
export function replyWith(response: ServerResponse, answers: Batch, settings: SyncResponseSettings): void {
  const status = settings.status.text(answers, 0);
  if (!/^[2-9]\d\d$/.test(status)) throw new Refusal(`${JSON.stringify(status.slice(0, 50))} is not a status`);
  const headersOf = (index: number): Headers =>
    addHeaders(
      addMetadataHeaders({ 'Content-Type': BYTES }, answers[index]!, settings.metadata_headers),
      settings.headers,
      answers,
      index,
    );
  const headers = headersOf(0);
  let body = answers[0]!.bytes;
  if (answers.length > 1) {
    const parts = answers.map(({ bytes }, index) => ({
      headers: { 'Content-Type': headersOf(index)['Content-Type']! },
      body: bytes,
    }));
    ({ body, contentType: headers['Content-Type'] } = encodeMultipart(parts));
  }

  function send(content: Buffer): void {
    if (status !== '204' && status !== '304') headers['Content-Length'] = String(content.length);
    response.writeHead(Number(status), headers).end(content);
    if (response.writableLength > 0 && content.length > WORTH_COMPRESSING) response.setTimeout(STALLED_MS);
  }

  if (body.length < WORTH_COMPRESSING || 'Content-Encoding' in headers || !acceptsGzip(response)) return send(body);
  gzip(body, { level: 1 }, (error, packed) => {
    if (!error) headers['Content-Encoding'] = 'gzip';
    response.appendHeader('Vary', 'Accept-Encoding');
    send(error ? body : packed);
  });
}

function acceptsGzip({ req }: ServerResponse): boolean {
  return /\bgzip\b(?! *; *q=0(?:\.0*)? *(?:,|$))/.test(req.headers['accept-encoding'] ?? '');
}
