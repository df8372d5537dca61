/** The values of `format` that Bento checks, as leniently as it does. Any other accepts every string. */
import { lazyPackage } from '../../../core/base/modules.ts';
import { Pattern } from '../../../core/regex/pattern.ts';
import { goLayout } from '../../../core/time/go-layout.ts';
import { parseUrl } from '../formats/url.ts';
import { RFC_3339 } from '../times.ts';

const net = lazyPackage<typeof import('node:net')>('node:net');

type Check = (text: string) => boolean;

/** Passes where `read` neither throws nor gives false. */
function readable(read: (text: string) => unknown): Check {
  return (text) => {
    try {
      return read(text) !== false;
    } catch {
      return false;
    }
  };
}

function inLayout(layout: string): Check {
  const format = goLayout(layout);
  return readable((text) => format.parse(text));
}

const LABEL = /^[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?$/i;
const ATOM = /^[^\0- ()<>[\]:;@\\,"\x7f]+$/;
const isDotted = (text: string): boolean => ATOM.test(text) && !text.split('.').includes('');

/** Perhaps with a name, as in `Ana <ana@example.com>`. */
function isEmail(text: string): boolean {
  const address = text.endsWith('>') && text.includes('<') ? text.slice(text.lastIndexOf('<') + 1, -1) : text.trim();
  const at = address.lastIndexOf('@');
  const local = address.slice(0, at);
  return at > 0 && (isDotted(local) || /^".+"$/.test(local)) && isDotted(address.slice(at + 1));
}

const isPointer: Check = (text) => (text === '' || text.startsWith('/')) && !/~(?![01])/.test(text);

export function stringFormats(): Record<string, Check | RegExp> {
  const date = inLayout('2006-01-02');
  const [zonedTime, plainTime] = [inLayout('15:04:05Z07:00'), inLayout('15:04:05')];
  const time: Check = (text) => zonedTime(text) || plainTime(text);
  const dateAndTime = readable((text) => RFC_3339.parse(text));
  const uri = readable((text) => !text.includes('\\') && parseUrl(text).scheme !== '');
  const reference = readable((text) => !text.includes('\\') && parseUrl(text));
  return {
    date,
    time,
    'date-time': (text) => dateAndTime(text) || date(text) || time(text),
    email: isEmail,
    'idn-email': isEmail,
    hostname: (text) => text.length < 256 && text.split('.').every((label) => LABEL.test(label)),
    ipv4: (text) => net().isIPv4(text),
    ipv6: (text) => net().isIPv6(text),
    uri,
    iri: uri,
    'uri-reference': reference,
    'iri-reference': reference,
    'uri-template': (text) => reference(text) && !/\{[^}]*$/.test(text.slice(text.lastIndexOf('{'))),
    uuid: /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i,
    regex: readable((text) => new Pattern(text)),
    'json-pointer': isPointer,
    'relative-json-pointer': (text) =>
      /^\d/.test(text) && (/^(?:0|[1-9]\d*)#$/.test(text) || isPointer(text.replace(/^(?:0|[1-9]\d*)/, ''))),
  };
}
