export const HIDDEN = '***';

/** Shorter secrets are not looked for in free text, where they would match ordinary words and so give themselves away. */
const SHORTEST_SECRET = 4;

/**
 * The second group of each pattern is a password. A pattern is tried only on text that has its `sign`, and looks no
 * further ahead than a long token needs, since a log line may hold a whole payload.
 */
const PASSWORDS = [
  // In a URL.
  { sign: /@/, pattern: /(:\/\/[^\s:/@]*:)([^\s/]{1,4096}|[^\s@]{1,256})(?=@)/g },
  // A NATS token, which stands where a user would.
  { sign: /@/, pattern: /(\bnats:\/\/)([^\s:/@]+)(?=@)/g },
  // In a Go-style MySQL DSN.
  {
    sign: /@(?:tcp\d?\(|unix\(|\/)/,
    pattern: /((?:^|[\s"'=])[\w.-]+:)((?!\/\/)\S{1,4096})(?=@(?:tcp\d?\(|unix\(|\/))/g,
  },
  // As a named parameter.
  {
    sign: /=/,
    pattern:
      /((?:^|[\s?&;"'])[\w-]*(?:password|passwd|pwd|secret|token|(?:api|access)[_-]?key|signature)\s*=\s*)('(?:[^'\\]|\\.){0,4096}'|[^\s&;"']+)/gi,
  },
];

const patternsFor = (text: string): RegExp[] =>
  PASSWORDS.filter(({ sign }) => sign.test(text)).map(({ pattern }) => pattern);

export function hidePasswords(text: string): string {
  return patternsFor(text).reduce((result, pattern) => result.replace(pattern, `$1${HIDDEN}`), text);
}

export function findPasswords(text: string): string[] {
  return patternsFor(text).flatMap((pattern) => [...text.matchAll(pattern)].map((match) => match[2]!));
}

export function hideSecrets(text: string, secrets: Iterable<string>): string {
  let result = text;
  for (const secret of secrets) if (secret.length >= SHORTEST_SECRET) result = result.replaceAll(secret, HIDDEN);
  return hidePasswords(result);
}
