export const HIDDEN = '***';

/** Shorter secrets are not looked for in free text, where they would match ordinary words and so give themselves away. */
const SHORTEST_SECRET = 4;

/** The second group of each is a password: in a URL, in a Go-style MySQL DSN, and as a named parameter. */
const PASSWORDS = [
  /(:\/\/[^\s:/@]*:)([^\s/]+|[^\s@]*[^\s\d@][^\s@]*)(?=@)/g,
  /((?:^|[\s"'=])[\w.-]+:)((?!\/\/)\S+)(?=@(?:tcp\d?\(|unix\(|\/))/g,
  /((?:^|[\s?&;"'])\w*(?:password|passwd|pwd|secret|token|api_?key)\s*=\s*)('(?:[^'\\]|\\.)*'|[^\s&;"']+)/gi,
];

export function hidePasswords(text: string): string {
  if (!text.includes('@') && !text.includes('=')) return text;
  return PASSWORDS.reduce((result, pattern) => result.replace(pattern, `$1${HIDDEN}`), text);
}

export function findPasswords(text: string): string[] {
  return PASSWORDS.flatMap((pattern) => [...text.matchAll(pattern)].map((match) => match[2]!));
}

export function hideSecrets(text: string, secrets: Iterable<string>): string {
  let result = text;
  for (const secret of secrets) if (secret.length >= SHORTEST_SECRET) result = result.replaceAll(secret, HIDDEN);
  return hidePasswords(result);
}
