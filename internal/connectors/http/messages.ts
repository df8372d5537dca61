/** Messages as HTTP requests, and responses as messages. */
import type { Interpolation } from '../../core/component/expressions.ts';
import type { Batch, Message, Metadata } from '../../core/message/message.ts';
import { setField, withFields, type Value } from '../../core/message/value.ts';
import {
  addHeaders,
  addMetadataHeaders,
  decodeHeader,
  encodeHeader,
  firstValue,
  type Headers,
} from '../../runtime/net/headers.ts';
import type { KeyFilter } from '../../runtime/net/metadata-filter.ts';
import { bodyParts, encodeMultipart, type Part } from '../../runtime/net/multipart.ts';
import { urlTemplate } from '../../runtime/net/url-template.ts';
import type { HttpClientSettings } from './client-fields.ts';
import type { HttpRequest, HttpResponse } from './transport.ts';

export interface PartTemplate {
  readonly content_type: Interpolation;
  readonly content_disposition: Interpolation;
  readonly body: Interpolation;
}

/** Each throws a `Refusal` for a message that cannot make a request. */
export interface RequestBuilder {
  /** The request for the message at `index`. */
  one(batch: Batch, index: number): HttpRequest;
  /** One request for the whole batch, with a part for each message if there are several. */
  all(batch: Batch): HttpRequest;
}

export function requestBuilder(settings: HttpClientSettings, parts: readonly PartTemplate[] = []): RequestBuilder {
  const { verb: method, payload } = settings;
  const urlOf = urlTemplate(settings.url);

  function headersOf(batch: Batch, index: number): Headers {
    const headers = { 'User-Agent': 'tiffin', 'Content-Type': 'application/octet-stream' };
    addMetadataHeaders(headers, batch[index]!, settings.metadata);
    return addHeaders(headers, settings.headers, batch, index);
  }

  const bodyOf = (batch: Batch, index: number): Uint8Array => payload?.bytes(batch, index) ?? batch[index]!.bytes;

  function multipart(batch: Batch, index: number, content: readonly Part[]): HttpRequest {
    const { contentType, body } = encodeMultipart(content);
    return {
      method,
      url: urlOf(batch, index),
      headers: { ...headersOf(batch, index), 'Content-Type': contentType },
      body,
    };
  }

  function one(batch: Batch, index: number): HttpRequest {
    if (parts.length > 0)
      return multipart(
        batch,
        index,
        parts.map((part) => fillPart(part, batch, index)),
      );
    return { method, url: urlOf(batch, index), headers: headersOf(batch, index), body: bodyOf(batch, index) };
  }

  function partOf(batch: Batch, index: number): Part {
    const headers = { 'Content-Type': headersOf(batch, index)['Content-Type']! };
    return {
      headers: addMetadataHeaders(headers, batch[index]!, settings.metadata),
      body: bodyOf(batch, index),
    };
  }

  // A template may read the whole batch, with `from` or `from_all`, so it is filled in once.
  const isTemplated = payload !== undefined || parts.length > 0;
  return {
    one,
    all: (batch) =>
      batch.length === 1 || isTemplated
        ? one(batch, 0)
        : multipart(
            batch,
            0,
            batch.map((_, index) => partOf(batch, index)),
          ),
  };
}

function fillPart(part: PartTemplate, batch: Batch, index: number): Part {
  // As browsers do, so that a quote in a file's name does not start another parameter.
  const escapeQuotes =
    part.content_disposition.prefix === ''
      ? undefined
      : (text: string): string => text.replaceAll('"', '%22').replaceAll('\\', '%5C');
  const written = Object.entries({
    'Content-Disposition': part.content_disposition.text(batch, index, escapeQuotes),
    'Content-Type': part.content_type.text(batch, index),
  });
  const headers = written
    .filter(([, text]) => text !== '')
    .map(([name, text]) => [name, encodeHeader(name, text)] as const);
  return { headers: Object.fromEntries(headers), body: part.body.bytes(batch, index) };
}

/** A message for each part of the response, made from the message of `asked` in the same place, or else its first. */
export function responseMessages(response: HttpResponse, extract: KeyFilter, asked: Batch): Message[] {
  const added = responseMetadata(response, extract);
  return bodyParts(response.body, firstValue(response.headers['content-type'])).map((part, index) => {
    const source = asked[index] ?? asked[0]!;
    return source.withPayload(part, withFields(source.metadata, added));
  });
}

export function responseMetadata({ status, headers }: HttpResponse, extract: KeyFilter): Metadata {
  const metadata: Record<string, Value> = {};
  for (const name of extract.isEmpty ? [] : Object.keys(headers)) {
    const value = firstValue(headers[name]);
    if (value !== undefined && extract.matches(name)) setField(metadata, name, decodeHeader(value));
  }
  metadata['http_status_code'] = status;
  return metadata;
}
