import { isIPv6, type AddressInfo } from 'node:net';

export interface HostAndPort {
  /** Undefined in `:4195`, which listens on every interface and connects to this machine. */
  readonly host: string | undefined;
  readonly port: number;
}

/** Reads `host:port`, `[::1]:port` or `:port`. */
export function parseAddress(address: string): HostAndPort {
  const match = /^(?:\[(.+)\]|([^:/]*)):(\d{1,5})$/.exec(address);
  if (match === null || Number(match[3]) > 65_535) {
    throw new Error(`"${address}" is not an address; write one such as 127.0.0.1:6000`);
  }
  return { host: match[1] ?? (match[2] || undefined), port: Number(match[3]) };
}

export function formatAddress(bound: AddressInfo | string): string {
  if (typeof bound === 'string') return bound;
  return `${isIPv6(bound.address) ? `[${bound.address}]` : bound.address}:${bound.port}`;
}

/** Takes the `hostname` of a URL. */
export function isLoopback(hostname: string): boolean {
  return hostname === 'localhost' || hostname === '[::1]' || /^127(?:\.\d+){3}$/.test(hostname);
}

/** The `hostname` of a URL, without the brackets of an IPv6 address. */
export function bareHost(hostname: string): string {
  return hostname.replace(/^\[|\]$/g, '');
}

/** The port of an HTTP or HTTPS URL, also where it is implied. */
export function portOf(url: URL): string {
  return url.port || (url.protocol === 'https:' ? '443' : '80');
}

export type Endpoint = HostAndPort | { readonly path: string };

export function parseEndpoint(network: string, address: string): Endpoint {
  return network === 'unix' ? { path: address } : parseAddress(address);
}

/** The `target` of a component with a URL, whose path or query often holds a key. Empty if the host is not fixed. */
export function serverOf({ url }: { url: string | { source: string } }): string {
  const text = (typeof url === 'string' ? url : url.source).replace(/^ws/, 'http');
  const parsed = URL.canParse(text) ? new URL(text) : undefined;
  return parsed === undefined || parsed.hostname.includes('$') ? '' : `${parsed.hostname}:${portOf(parsed)}`;
}
