/** Numbers as times spell them. */

const TWO_DIGITS = Array.from({ length: 100 }, (_, value) => String(value).padStart(2, '0'));

/** Nanoseconds in one step of a fraction with this many digits. */
export const NANOS_PER_STEP: readonly number[] = [1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1];

export function twoDigits(value: number): string {
  return TWO_DIGITS[value] ?? String(value);
}

export function padded(value: number, width: number, pad: string = '0'): string {
  if (value < 0) return `-${padded(-value, width, pad)}`;
  if (width === 2 && pad === '0') return twoDigits(value);
  const text = String(value);
  return text.length < width ? text.padStart(width, pad) : text;
}

/** The first `digits` digits of a fraction of a second. */
export function fractionDigits(nanos: number, digits: number): string {
  return padded(Math.floor(nanos / NANOS_PER_STEP[digits]!), digits);
}

/** The same without trailing zeros, so perhaps nothing. */
export function shortestFraction(nanos: number, digits: number): string {
  let value = (nanos / NANOS_PER_STEP[digits]!) | 0;
  if (value === 0) return '';
  let width = digits;
  for (; value % 10 === 0; width--) value /= 10;
  return padded(value, width);
}

/** An offset from UTC with hours alone (1 field), with minutes (2) or with seconds too (3). */
export function offsetText(offset: number, separator: string, fields: number = 2): string {
  const size = Math.abs(offset);
  let text = (offset < 0 ? '-' : '+') + twoDigits(Math.floor(size / 3600));
  if (fields > 1) text += separator + twoDigits(Math.floor(size / 60) % 60);
  return fields > 2 ? text + separator + twoDigits(size % 60) : text;
}

export function isDigitAt(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  return code >= 0x30 && code <= 0x39;
}
