/** Bytes written as text. Node's own decoders pass over what they cannot read, so the text is checked first. */
import { Refusal } from '../../../core/base/errors.ts';

export interface Scheme {
  encode(bytes: Buffer): string;
  /** Throws a `Refusal`, in Go's words. */
  decode(text: string): Buffer;
}

const truncated = (): Refusal => new Refusal('unexpected EOF');
const illegal = (scheme: string, at: number): Refusal => new Refusal(`illegal ${scheme} data at input byte ${at}`);

function byteAt(text: string, at: number): string {
  const byte = Buffer.from(text.slice(at, at + 2))[0]!;
  return `U+${byte.toString(16).toUpperCase().padStart(4, '0')} '${String.fromCharCode(byte)}'`;
}

const hex: Scheme = {
  encode: (bytes) => bytes.toString('hex'),
  decode(text) {
    const stray = text.search(/[^\da-fA-F]/);
    if (stray >= 0) throw new Refusal(`encoding/hex: invalid byte: ${byteAt(text, stray)}`);
    if (text.length % 2 !== 0) throw truncated();
    return Buffer.from(text, 'hex');
  },
};

function base64(encoding: 'base64' | 'base64url', isPadded: boolean): Scheme {
  const outsider = encoding === 'base64' ? /[^A-Za-z\d+/]/ : /[^\w-]/;

  function decode(text: string): Buffer {
    const found = text.search(outsider);
    const end = found < 0 ? text.length : found;
    const padding = isPadded ? ['', '', '==', '='][end % 4]! : '';
    if (end % 4 !== 1 && text.slice(end) === padding) return Buffer.from(text, encoding);
    if (/[\r\n]/.test(text)) return decode(text.replace(/[\r\n]/g, ''));
    if (isPadded && text.length < end - (end % 4) + 4) throw truncated();
    throw illegal('base64', found < 0 ? end - 1 : end + (text.startsWith(padding, end) ? padding.length : 0));
  }

  return {
    encode: (bytes) => bytes.toString(encoding).padEnd(isPadded ? Math.ceil(bytes.length / 3) * 4 : 0, '='),
    decode,
  };
}

const ASCII85 = String.fromCharCode(...Array.from({ length: 85 }, (_, digit) => 0x21 + digit));
const Z85 = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#';

/** Five digits for each four bytes, and for a shorter last group one more digit than it has bytes. */
function toBase85(bytes: Buffer, alphabet: string, shortensZeros: boolean): string {
  const text = Buffer.allocUnsafe(Math.ceil(bytes.length / 4) * 5);
  let end = 0;
  for (let at = 0; at < bytes.length; at += 4) {
    const count = Math.min(4, bytes.length - at);
    let group = count === 4 ? bytes.readUInt32BE(at) : bytes.readUIntBE(at, count) * 256 ** (4 - count);
    if (shortensZeros && group === 0 && count === 4) {
      end += text.write('z', end);
      continue;
    }
    for (let place = 4; place >= 0; place--, group = (group / 85) >>> 0)
      text[end + place] = alphabet.charCodeAt(group % 85);
    end += count + 1;
  }
  return text.toString('latin1', 0, end);
}

function base85Reader(name: string, alphabet: string): (text: string) => Buffer {
  const digits = new Uint8Array(128);
  for (let digit = 0; digit < 85; digit++) digits[alphabet.charCodeAt(digit)] = digit;
  return (text) => {
    if (text.length % 5 === 1) throw illegal(name, text.length);
    const groups = Math.ceil(text.length / 5);
    const bytes = Buffer.allocUnsafe(groups * 4);
    for (let index = 0; index < groups; index++) {
      let group = 0;
      for (let at = index * 5; at < index * 5 + 5; at++)
        group = group * 85 + (at < text.length ? digits[text.charCodeAt(at)]! : 84);
      if (group >= 2 ** 32) throw illegal(name, index * 5);
      bytes.writeUInt32BE(group, index * 4);
    }
    return bytes.subarray(0, text.length - groups);
  };
}

const readAscii85 = base85Reader('ascii85', ASCII85);
const readZ85 = base85Reader('z85', Z85);

const ascii85: Scheme = {
  encode: (bytes) => toBase85(bytes, ASCII85, true),
  decode(text) {
    const stray = text.search(/[^\0-uz]/);
    if (stray >= 0) throw illegal('ascii85', stray);
    let shortened = 0;
    const digits = text.replace(/[\0- ]+/g, '').replaceAll('z', (_, at: number) => {
      if ((at - shortened++) % 5 !== 0) throw illegal('ascii85', at);
      return '!!!!!';
    });
    return readAscii85(digits);
  },
};

const misaligned = (): Refusal => new Refusal('z85: wrongly aligned input data');

const z85: Scheme = {
  encode(bytes) {
    if (bytes.length % 4 !== 0) throw misaligned();
    return toBase85(bytes, Z85, false);
  },
  decode(text) {
    if (text.length % 5 !== 0) throw misaligned();
    const stray = text.search(/[^!-}]|["',;\\_`|]/);
    if (stray >= 0) throw new Refusal(`z85: invalid input byte: ${byteAt(text, stray)}`);
    return readZ85(text);
  },
};

export const RAW_URL_BASE64 = base64('base64url', false);

export const SCHEMES: ReadonlyMap<string, Scheme> = new Map(
  Object.entries({
    base64: base64('base64', true),
    base64url: base64('base64url', true),
    base64rawurl: RAW_URL_BASE64,
    hex,
    ascii85,
    z85,
  }),
);
