/** URLs as Go reads them. The WHATWG parser would refuse relative ones, and tidy hosts, ports and paths. */
import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../../core/base/errors.ts';
import { lazyPackage } from '../../../core/base/modules.ts';
import { getField, setField, type Value, type ValueObject } from '../../../core/message/value.ts';
import { quote } from '../quoting.ts';

const net = lazyPackage<typeof import('node:net')>('node:net');

const ESCAPES = Array.from({ length: 256 }, (_, byte) => `%${byte.toString(16).toUpperCase().padStart(2, '0')}`);

/** Escapes each byte of each run that `unsafe` finds. */
function escaped(data: string | Buffer, unsafe: RegExp): string {
  if (typeof data === 'string' && data.search(unsafe) < 0) return data;
  const encoding = typeof data === 'string' ? 'utf8' : 'latin1';
  return data
    .toString(encoding)
    .replace(unsafe, (run) =>
      run.length === 1 && run < '\x80'
        ? ESCAPES[run.charCodeAt(0)]!
        : Array.from(Buffer.from(run, encoding), (byte) => ESCAPES[byte]).join(''),
    );
}

export function escapeQuery(data: string | Buffer): string {
  // The native function is much quicker, but it spares a few marks, and throws for half a surrogate pair.
  const isUsual = typeof data === 'string' && !/[!'()*\ud800-\udfff]/.test(data);
  return isUsual ? encodeURIComponent(data).replaceAll('%20', '+') : escaped(data, /[^\w.~ -]+/g).replaceAll(' ', '+');
}

/** Bytes, if the escapes do not spell UTF-8. Throws a `Refusal` for a `%` that starts no escape. */
function unescaped(text: string): string | Buffer {
  if (!text.includes('%')) return text;
  const stray = text.search(/%(?![\da-f]{2})/i);
  if (stray >= 0) throw badEscape(text, stray);
  try {
    return decodeURIComponent(text);
  } catch {
    const pieces = text.split(/%(..)/);
    const bytes = Buffer.concat(pieces.map((piece, index) => Buffer.from(piece, index % 2 === 0 ? 'utf8' : 'hex')));
    return isUtf8(bytes) ? bytes.toString() : bytes;
  }
}

function badEscape(text: string, at: number): Refusal {
  return new Refusal(`invalid URL escape ${quote(text.slice(at, at + 3))}`);
}

export function unescapeQuery(text: string): string | Buffer {
  return unescaped(text.replaceAll('+', ' '));
}

/** The text before the first `separator`, and the text after it if there is one. */
function cut(text: string, separator: string): [string, string | undefined] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

/** The values of a name that is given more than once make an array. */
export function parseForm(text: string): ValueObject {
  if (text.includes(';')) throw new Refusal('invalid semicolon separator in query');
  const fields: Record<string, Value> = {};
  for (const pair of text.split('&')) {
    if (pair === '') continue;
    const [escapedName, escapedValue = ''] = cut(pair, '=');
    const name = unescapeQuery(escapedName).toString();
    const value = unescapeQuery(escapedValue);
    const earlier = getField(fields, name);
    if (Array.isArray(earlier)) earlier.push(value);
    else setField(fields, name, earlier === undefined ? value : [earlier, value]);
  }
  return fields;
}

const SCHEME = /^[a-z][a-z\d+.-]*(?=:)/i;
const UNSAFE_IN_PATH = /[^\w.~$&+,/:;=@-]+/g;
const UNSAFE_IN_FRAGMENT = /[^\w.~$&+,/:;=@?!()*-]+/g;

export function parseUrl(text: string): ValueObject {
  const [address, rawFragment = ''] = cut(text, '#');
  if (/[\0-\x1f\x7f]/.test(address)) throw new Refusal('net/url: invalid control character in URL');
  if (address.startsWith(':')) throw new Refusal('missing protocol scheme');
  const scheme = SCHEME.exec(address)?.[0].toLowerCase() ?? '';
  const [rest, query = ''] = cut(scheme === '' ? address : address.slice(scheme.length + 1), '?');
  const isOpaque = scheme !== '' && !rest.startsWith('/');
  if (!isOpaque && /^[^/:]*:/.test(rest)) throw new Refusal('first path segment in URL cannot contain colon');
  const hasAuthority = rest.startsWith('//') && (scheme !== '' || !rest.startsWith('///'));
  const authority = hasAuthority ? cut(rest.slice(2), '/')[0] : '';
  const rawPath = isOpaque ? '' : rest.slice(hasAuthority ? 2 + authority.length : 0);
  const userEnd = authority.lastIndexOf('@');
  const host = parseHost(authority.slice(userEnd + 1), scheme);
  const [path, fragment] = [unescaped(rawPath), unescaped(rawFragment)];
  const url = {
    fragment,
    host,
    opaque: isOpaque ? rest : '',
    path,
    // The raw forms are given only where escaping the plain ones would not bring them back.
    raw_fragment: escaped(fragment, UNSAFE_IN_FRAGMENT) === rawFragment ? '' : rawFragment,
    raw_path: address === '*' || escaped(path, UNSAFE_IN_PATH) === rawPath ? '' : rawPath,
    raw_query: query,
    scheme,
  };
  return userEnd < 0 ? url : { ...url, user: parseUser(authority.slice(0, userEnd)) };
}

function parseUser(text: string): ValueObject {
  if (/[^\w.:~!$&'()*+,;=%@-]/.test(text)) throw new Refusal('net/url: invalid userinfo');
  const [name, password] = cut(text, ':');
  return password === undefined ? { name: unescaped(name) } : { name: unescaped(name), password: unescaped(password) };
}

function parseHost(text: string, scheme: string): string {
  const isBracketed = text.startsWith('[');
  if (text.includes('[', 1)) throw new Refusal('invalid IP-literal');
  if (isBracketed && !text.includes(']')) throw new Refusal("missing ']' in host");
  // Other schemes may list several hosts, each with a port.
  const colon = scheme === 'http' || scheme === 'https' ? text.indexOf(':') : text.lastIndexOf(':');
  const portAt = isBracketed ? text.lastIndexOf(']') + 1 : colon;
  const port = portAt < 0 ? '' : text.slice(portAt);
  if (!/^(?::\d*)?$/.test(port)) throw new Refusal(`invalid port ${quote(port)} after host`);
  const stray = /[ \\^`{|}]/.exec(text)?.[0];
  if (stray !== undefined) throw new Refusal(`invalid character ${quote(stray)} in host name`);
  const escapedAscii = text.search(/%(?!25)[0-7]/);
  if (escapedAscii >= 0) throw badEscape(text, escapedAscii);
  const host = unescaped(text).toString();
  if (isBracketed && !net().isIPv6(host.slice(1, host.lastIndexOf(']'))))
    throw new Refusal('invalid host: not an IPv6 address');
  return host;
}
