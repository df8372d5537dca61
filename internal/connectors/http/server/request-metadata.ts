/** What an HTTP request says about itself, as the metadata of its messages. */
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { Credentials } from '../../../core/message/identity.ts';
import type { Metadata } from '../../../core/message/message.ts';
import { sameKeys } from '../../../core/message/shape.ts';
import { setField, type Value } from '../../../core/message/value.ts';
import { canonicalName, decodeHeader } from '../../../runtime/net/headers.ts';
import { percentDecode } from '../../../runtime/net/url-template.ts';

export type PathParameters = Readonly<Record<string, string>>;

export interface Described {
  readonly metadata: Metadata;
  readonly credentials: Credentials | undefined;
}

const REMEMBERED_NAMES = 1000;
/** The headers and query parameters that hold secrets. Every cookie does. */
const CREDENTIAL =
  /^(?:cookie|token)$|(?:authorization|api[-_]?key|(?:auth|access|[cx]srf|security|private)[-_]?token|secret|password)$/i;

export class RequestMetadata {
  private readonly names = new Map<string, string>();
  private last: { request: IncomingMessage; ip: string | undefined; described: Described } | undefined;

  constructor(private readonly isReadLater: (key: string) => boolean) {}

  /** Requests that say the same share one object, which the buffer then stores once. */
  of(request: IncomingMessage, parameters: PathParameters): Described {
    const { last } = this;
    const ip = request.socket.remoteAddress;
    if (last && last.ip === ip && saysTheSame(last.request, request)) return last.described;
    const described = this.read(request, parameters);
    if (!isSecure(request.socket)) this.last = { request, ip, described };
    return described;
  }

  /** Later sources win, so that a query parameter cannot pose as a header that a proxy set, or as our own fields. */
  private read(
    { url = '', method = '', headers, rawHeaders, socket }: IncomingMessage,
    parameters: PathParameters,
  ): Described {
    const metadata: Record<string, Value> = {};
    const secrets: Record<string, Value> = {};
    const add = (name: string, value: string): void =>
      setField(CREDENTIAL.test(name) ? secrets : metadata, name, value);
    const queryAt = url.indexOf('?');
    if (queryAt >= 0) {
      for (const [name, value] of [...new URLSearchParams(url.slice(queryAt))].toReversed()) add(name, value);
    }
    for (const cookie of headers.cookie?.split(';') ?? []) {
      const [, name, quoted, bare] = /^ *([^= ]+)=(?:"(.*)"$|(.*))/.exec(cookie) ?? [];
      if (name !== undefined) setField(secrets, name, decodeHeader(quoted ?? bare!));
    }
    // Backwards, so that the first of a repeated header stays.
    for (let index = rawHeaders.length - 2; index >= 0; index -= 2) {
      const name = this.canonical(rawHeaders[index]!);
      if (name !== 'Host' && name !== 'Transfer-Encoding') add(name, decodeHeader(rawHeaders[index + 1]!));
    }
    for (const name in parameters) setField(metadata, name, parameters[name]!);
    metadata['http_server_user_agent'] = decodeHeader(headers['user-agent'] ?? '');
    metadata['http_server_request_path'] = percentDecode(queryAt < 0 ? url : url.slice(0, queryAt));
    metadata['http_server_verb'] = method;
    metadata['http_server_remote_ip'] = (socket.remoteAddress ?? '').replace(/^::ffff:/, '');
    if (isSecure(socket)) {
      metadata['http_server_tls_version'] = socket.getProtocol() ?? '';
      metadata['http_server_tls_cipher_suite'] = socket.getCipher()?.standardName ?? '';
    }
    // Clients are not asked for certificates, so only a forger would supply this.
    if ('http_server_tls_subject' in metadata) delete metadata['http_server_tls_subject'];
    return { metadata, credentials: this.credentialsOf(secrets) };
  }

  private credentialsOf(all: Metadata): Credentials | undefined {
    const entries = Object.entries(all);
    const stored = entries.filter(([name]) => this.isReadLater(name));
    return entries.length === 0
      ? undefined
      : { all, stored: stored.length === 0 ? undefined : Object.fromEntries(stored) };
  }

  private canonical(written: string): string {
    let name = this.names.get(written);
    if (name === undefined) {
      if (this.names.size >= REMEMBERED_NAMES) this.names.clear();
      this.names.set(written, (name = canonicalName(written)));
    }
    return name;
  }
}

function saysTheSame(left: IncomingMessage, right: IncomingMessage): boolean {
  return left.url === right.url && left.method === right.method && sameKeys(left.rawHeaders, right.rawHeaders);
}

function isSecure(socket: Socket): socket is TLSSocket {
  return 'encrypted' in socket;
}
