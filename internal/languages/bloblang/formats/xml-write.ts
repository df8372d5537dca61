/** Writes the shape that formats/xml.ts reads. Text is escaped and names are checked, so data never becomes markup. */
import { Refusal } from '../../../core/base/errors.ts';
import { sortedKeys } from '../../../core/message/shape.ts';
import {
  getField,
  isArray,
  isObject,
  MAX_DEPTH,
  tooDeep,
  type Value,
  type ValueObject,
} from '../../../core/message/value.ts';
import { ILLEGAL_CHARACTER, isXmlName } from '../../../formats/xml.ts';
import { quote } from '../quoting.ts';
import { toText } from '../values.ts';

const ESCAPES: Readonly<Record<string, string>> = {
  '<': '&lt;',
  '>': '&gt;',
  '&': '&amp;',
  '"': '&quot;',
  '\r': '&#13;',
  '\n': '&#10;',
  '\t': '&#9;',
};

/** Printable ASCII with nothing to escape. */
const PLAIN = /^[ !#-%'-;=?-~]*$/;

/** Without `indent`, all on one line. An object that is not one element is wrapped in `<doc>`. */
export function formatXml(document: ValueObject, indent: string | undefined): string {
  const [first, ...others] = Object.entries(document);
  const isOneElement = first !== undefined && others.length === 0 && !isArray(first[1]) && !/^[-#]/.test(first[0]);

  function element(name: string, value: Value, lineStart: string, depth: number): string {
    if (depth > MAX_DEPTH) throw tooDeep();
    if (isArray(value) && value.length > 0)
      return value.map((item) => element(name, item, lineStart, depth + 1)).join(lineStart);
    let [attributes, children] = ['', ''];
    if (isObject(value)) {
      const childStart = lineStart + (indent ?? '');
      for (const key of sortedKeys(Object.keys(value))) {
        if (key.startsWith('-')) attributes += attribute(key, value[key]!);
        else if (key !== '#text') children += childStart + element(key, value[key]!, childStart, depth + 1);
      }
    }
    const text = (isObject(value) ? getField(value, '#text') : isArray(value) ? '' : value) ?? '';
    const content = escaped(text, /[<>&\r]/g) + (children === '' ? '' : children + lineStart);
    return `<${checkedName(name)}${attributes}${content === '' ? '/>' : `>${content}</${name}>`}`;
  }

  const [name, value] = isOneElement ? first : ['doc', document];
  return element(name, value, indent === undefined ? '' : '\n', 1);
}

function attribute(key: string, value: Value): string {
  if (value === null || isArray(value) || isObject(value)) throw new Refusal(`invalid attribute value for: ${key}`);
  return ` ${checkedName(key.slice(1))}="${escaped(value, /[<>&"\r\n\t]/g)}"`;
}

function checkedName(name: string): string {
  if (!isXmlName(name)) throw new Refusal(`${quote(name)} cannot be a name in XML`);
  return name;
}

function escaped(value: Value, special: RegExp): string {
  const text = toText(value);
  if (PLAIN.test(text)) return text;
  if (ILLEGAL_CHARACTER.test(text)) throw new Refusal('XML cannot hold a control character');
  return text.replace(special, (found) => ESCAPES[found]!);
}
