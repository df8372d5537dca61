/** Chooses the proxy of a request. The variables are read as Go reads them, and what curl exempts is exempt too. */
import { BlockList, isIP } from 'node:net';
import { ExpectedError } from '../../core/base/errors.ts';
import { bareHost, isLoopback, portOf } from '../../runtime/net/address.ts';

/** Gives undefined for a URL that is to be reached directly. */
export type ProxyChooser = (url: URL) => URL | undefined;

type Exemption = (host: string, port: string) => boolean;

/** A proxy that the config names takes every request. */
export function proxyChooser(named: URL | undefined, environment: NodeJS.ProcessEnv = process.env): ProxyChooser {
  if (named !== undefined) return () => named;
  const exemptions = `${environment.NO_PROXY ?? ''},${environment.no_proxy ?? ''}`
    .toLowerCase()
    .split(/[\s,]+/)
    .filter((entry) => entry !== '')
    .map(exemptionOf);
  const plain = environment.HTTP_PROXY || environment.http_proxy;
  const secure = environment.HTTPS_PROXY || environment.https_proxy;

  return (url) => {
    const proxy = url.protocol === 'https:' ? secure : plain;
    if (!proxy || isLoopback(url.hostname)) return undefined;
    const host = bareHost(url.hostname).replace(/\.$/, '');
    return exemptions.some((exempts) => exempts(host, portOf(url))) ? undefined : parseProxy(proxy);
  };
}

/** The error leaves the text out, since it may hold a password. */
function parseProxy(text: string): URL {
  const full = text.includes('://') ? text : `http://${text}`;
  if (URL.canParse(full)) return new URL(full);
  throw new ExpectedError('the proxy in HTTP_PROXY or HTTPS_PROXY is not valid; write http://HOST:PORT');
}

function exemptionOf(entry: string): Exemption {
  if (entry === '*') return () => true;
  // An IPv6 address has a port only if it is in brackets.
  const [, hosts = entry, onlyPort] = /^(\[.+\]|[^:]+):(\d+)$/.exec(entry) ?? [];
  const covers = addressRange(bareHost(hosts)) ?? domain(hosts);
  return (host, port) => covers(host) && (onlyPort === undefined || onlyPort === port);
}

/** Reads an address or a CIDR range. A name is never resolved to see whether it lies within. */
function addressRange(text: string): ((host: string) => boolean) | undefined {
  const [, address = '', prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(text) ?? [];
  const width = isIP(address) === 6 ? 128 : 32;
  const bits = Number(prefix ?? width);
  if (isIP(address) === 0 || bits > width) return undefined;
  const range = new BlockList();
  range.addSubnet(address, bits, familyOf(address));
  return (host) => isIP(host) !== 0 && range.check(host, familyOf(host));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

function domain(text: string): (host: string) => boolean {
  const name = text.replace(/^\*?\.|\.$/g, '');
  return (host) => isIP(host) === 0 && (host === name || host.endsWith(`.${name}`));
}
