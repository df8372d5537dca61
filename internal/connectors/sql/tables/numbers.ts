/** Whether a number survives a type of column. Each function takes it as text, such as `-12.50` or `1e-7`. */

const NUMERAL = /^[-+]?(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([-+]?\d{1,4}))?$/i;
/** A double holds every decimal of this many digits. */
const SAFE_DIGITS = 15;

export function isNumeral(text: string): boolean {
  return NUMERAL.test(text);
}

/** Its digits with no zeros at either end, and how many places after the point the last of them stands. */
function parse(numeral: string): { digits: string; places: number } {
  const [, whole = '', fraction = '', power = '0'] = NUMERAL.exec(numeral)!;
  const all = (whole + fraction).replace(/^0+/, '');
  let end = all.length;
  while (all[end - 1] === '0') end--;
  return { digits: all.slice(0, end), places: end === 0 ? 0 : fraction.length - Number(power) - (all.length - end) };
}

export function decimalPlaces(numeral: string): number {
  return parse(numeral).places;
}

/** For a numeral with no decimal places: without its point or its exponent. */
export function integerText(numeral: string): string {
  const { digits, places } = parse(numeral);
  return digits === '' ? '0' : (numeral.startsWith('-') ? '-' : '') + digits + '0'.repeat(-places);
}

/** Whether the nearest double gives the same digits back. */
export function fitsFloat(numeral: string): boolean {
  const { digits } = parse(numeral);
  const size = Math.abs(Number(numeral));
  if (digits === '') return true;
  if (size === Infinity || size < 1e-307 || digits.length > 100) return false;
  const isSame = (text: string): boolean => parse(text).digits === digits;
  return digits.length <= SAFE_DIGITS || isSame(String(size)) || isSame(size.toPrecision(digits.length));
}

export function fitsInt64(numeral: string): boolean {
  if (decimalPlaces(numeral) > 0 || Math.abs(Number(numeral)) > 1e19) return false;
  const value = BigInt(integerText(numeral));
  return BigInt.asIntN(64, value) === value;
}

/** A float that was computed, without the noise in its last digits. */
export function withoutNoise(value: number): string {
  return value.toPrecision(SAFE_DIGITS);
}
