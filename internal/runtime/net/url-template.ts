/**
 * Fills in a URL so that text from a message stays text: it cannot change the host, climb out of the path, or add a
 * parameter. A query is taken as it is only where the config shows that it is meant to give URL syntax.
 */
import { unescape } from 'node:querystring';
import { FatalError, Refusal } from '../../core/base/errors.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import type { Batch } from '../../core/message/message.ts';

export type UrlTemplate = (batch: Batch, index: number) => URL;

/** A query that escapes its own result, or that spells out a parameter, such as `"&page=" + this.next`. */
const GIVES_SYNTAX = /\bescape_url_|"[?&][^"]*=/;
const SYNTAX_IN_PATH = /[^\w.~!$&'()*+,=:@/-]+/g;
const SYNTAX_IN_PARAMETER = /[^\w.~!$'()*,:@/-]+/g;
const DOT_SEGMENT = /(?:^|[/\\])(?:\.|%2e){1,2}(?:[/\\]|$)/i;
const HTTP = ['http', 'https'];
const HOLE = '\0';

export function urlTemplate(template: Interpolation): UrlTemplate {
  const { fixed } = template;
  if (fixed !== undefined) {
    let url: URL | undefined;
    return () => (url ??= configuredUrl(fixed));
  }
  const queries = template.source.split('${!').slice(1);
  const givesSyntax = queries.map((query) => GIVES_SYNTAX.test(query.slice(0, query.lastIndexOf('}'))));
  return (batch, index) => {
    const values: string[] = [];
    const literals = template.text(batch, index, (value) => (values.push(value), HOLE)).split(HOLE);
    let url = literals[0]!;
    values.forEach((value, at) => {
      const next = literals[at + 1]!;
      url += (givesSyntax[at] ? value : asText(value, url, next)) + next;
    });
    if (DOT_SEGMENT.test(url.split(/[?#]/, 1)[0]!)) throw new Refusal('the path of the URL would hold "." or ".."');
    return parseUrl(url, HTTP, Refusal);
  };
}

/** Checked on first use, since `lint` must accept a config whose URL is still a placeholder, as Bento's does. */
export function configuredUrl(text: string, schemes: readonly string[] = HTTP): URL {
  return parseUrl(text, schemes, FatalError);
}

/** The error leaves the text out, since it may hold a secret. */
function parseUrl(text: string, schemes: readonly string[], Failure: new (message: string) => Error): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url !== undefined && schemes.includes(url.protocol.slice(0, -1))) return url;
  throw new Failure(`the url is not valid; it must start with ${schemes.map((name) => `${name}://`).join(' or ')}`);
}

function asText(value: string, before: string, after: string): string {
  if (before.includes('?')) {
    const isWholeParameters = /[?&]$/.test(before) && !after.startsWith('=');
    return isWholeParameters ? value.replaceAll('#', '%23') : value.replace(SYNTAX_IN_PARAMETER, percentEncode);
  }
  const host = /^[^/]*\/\/([^/]*)$/.exec(before)?.[1];
  if (host !== undefined) return inHost(value, host, after);
  return before.includes('//') ? value.replace(SYNTAX_IN_PATH, percentEncode) : value;
}

function inHost(value: string, hostSoFar: string, after: string): string {
  if (hostSoFar === '' && after === '') return value;
  if (/^[^/]*@/.test(after)) return value.replace(/[^\w.~-]+/g, percentEncode);
  const endsHost = /^(?:$|[/?]|:\d)/.test(after);
  if (endsHost && value.startsWith('/')) return value.replace(SYNTAX_IN_PATH, percentEncode);
  const hostIsComplete = endsHost && /[.:].*\w$/.test(hostSoFar);
  const allowed = hostSoFar === '' ? /^[\w.:[\]-]*$/ : endsHost ? /^[\w-]*$/ : /^[\w.-]*$/;
  if (hostIsComplete ? value === '' : allowed.test(value)) return value;
  throw new Refusal('text from the message would change the host of the URL');
}

export function percentEncode(text: string): string {
  return Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
}

/** Text with a stray `%` is left as it is. */
export function percentDecode(text: string): string {
  return text.includes('%') ? unescape(text) : text;
}
