const MS_PER_UNIT: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1e3,
  m: 6e4,
  h: 36e5,
};
const DURATION_PART = /(\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;

/** Milliseconds in a duration written as Go writes it (`1h30m`, `500ms`), or undefined if it is not one. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  const parts = [...text.matchAll(DURATION_PART)];
  if (text === '' || parts.map(([part]) => part).join('') !== text) return undefined;
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * MS_PER_UNIT[unit!]!, 0);
}

/** As `parseDuration`, for one that may start with a minus sign. */
export function parseSignedDuration(text: string): number | undefined {
  const ms = parseDuration(text.replace(/^[-+]/, ''));
  return ms && text.startsWith('-') ? -ms : ms;
}

export const KIB = 1024;
export const MIB = 1024 * KIB;

/** Bytes in a size such as `2GB` (powers of 1,000), `64MiB` (powers of 1,024) or `512`, or undefined. */
export function parseSize(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?$/i.exec(text);
  if (match === null) return undefined;
  const [, amount, prefix, binary] = match;
  const power = prefix === undefined ? 0 : 'kmgt'.indexOf(prefix.toLowerCase()) + 1;
  return Math.round(Number(amount) * (binary ? KIB : 1000) ** power);
}
