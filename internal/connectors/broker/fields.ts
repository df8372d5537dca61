/** Config fields that the connectors to brokers share. */
import { z } from 'zod';
import { bareHost } from '../../runtime/net/address.ts';

/** One server. Its `url` may hold a password, so errors and logs name it by `host` and `port`. */
export interface Address {
  readonly url: URL;
  readonly scheme: string;
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string;
}

/** The port that each scheme implies. A URL with no scheme takes the first. */
export type Schemes = Readonly<Record<string, number>>;

/** Reads URLs, any of which may be several with commas between. */
export function addressesIn(texts: readonly string[], schemes: Schemes, context: z.RefinementCtx): Address[] {
  const written = texts.flatMap((text) => text.split(',').map((each) => each.trim())).filter((text) => text !== '');
  const addresses = written.map((text) => parseAddress(text, schemes)).filter((address) => address !== undefined);
  if (addresses.length === 0 || addresses.length < written.length) {
    const names = Object.keys(schemes);
    const example = `${names[0]}://localhost:${schemes[names[0]!]}`;
    context.addIssue(`expected a URL such as ${example}, with one of the schemes ${names.join(', ')}`);
  }
  return addresses;
}

function parseAddress(text: string, schemes: Schemes): Address | undefined {
  // Without its scheme, a password in it would not be known for one, and so not be hidden.
  if (!text.includes('://') && text.includes('@')) return undefined;
  const full = text.includes('://') ? text : `${Object.keys(schemes)[0]}://${text}`;
  try {
    // Go reads `redis://:6379` as this machine.
    const url = new URL(full.replace(/(\/\/|@)(:\d+(?:[/?][^@]*)?)$/, '$1localhost$2'));
    const scheme = url.protocol.slice(0, -1);
    if (!Object.hasOwn(schemes, scheme)) return undefined;
    return {
      url,
      scheme,
      host: bareHost(url.hostname),
      port: Number(url.port || schemes[scheme]),
      user: decodeURIComponent(url.username),
      password: decodeURIComponent(url.password),
    };
  } catch {
    return undefined;
  }
}

export function urlsField(schemes: Schemes): z.ZodType<Address[], string[]> {
  return z
    .array(z.string())
    .transform((texts, context) => addressesIn(texts, schemes, context))
    .describe(
      `The servers, tried in turn. An item may hold several, with commas between. Schemes: ${Object.keys(schemes).join(', ')}.`,
    );
}

export const maxInFlight = z
  .int()
  .min(1)
  .default(1024)
  .describe('Most messages that are sent and not yet confirmed. They are sent in order whatever this is.');

/** The `target` of a component. */
export function serversOf(config: { urls: readonly Address[] } | { url: readonly Address[] }): string {
  return ('urls' in config ? config.urls : config.url).map(({ url, port }) => `${url.hostname}:${port}`).join(', ');
}
