/** The formats that one payload can be cut into many by. */
import { isUtf8 } from 'node:buffer';
import { describeError, Refusal } from '../../core/base/errors.ts';
import { suggestion } from '../../core/base/nearest.ts';
import { parseJsonDocuments } from '../../core/message/json-read.ts';
import type { Message, Metadata } from '../../core/message/message.ts';
import { compareText, isArray, isObject, type Value } from '../../core/message/value.ts';
import { isDelimiter, parseCsv } from '../csv/parser.ts';
import { parseXmlDocuments } from '../xml.ts';
import type { ArchiveEntry } from './archive-entry.ts';
import { readBinaryArchive } from './binary-archive.ts';
import { readTar } from './tar.ts';
import { readZip } from './zip.ts';

/** It has a payload or else a value. */
export interface Piece {
  readonly payload?: Uint8Array | string | undefined;
  readonly value?: Value | undefined;
  readonly added?: Metadata | undefined;
}

export interface UnpackLimits {
  readonly maxEntries: number;
  readonly maxSize: number;
}

/** May stop early once it has given more than `maxEntries`. */
type Format = (message: Message, limits: UnpackLimits) => Iterable<Piece>;

const FORMATS = new Map<string, Format>([
  ['binary', binary],
  ['csv', csv(',')],
  ['json_array', (message) => values(documentAs(message, 'array', isArray))],
  ['json_documents', (message) => values(parseJsonDocuments(message.text))],
  ['json_map', jsonMap],
  ['lines', lines],
  ['tar', (message) => files(readTar(message.bytes))],
  ['xml_documents_to_json', (message) => values(parseXmlDocuments(message.bytes, false))],
  ['xml_documents_to_json:cast', (message) => values(parseXmlDocuments(message.bytes, true))],
  ['zip', (message, { maxSize }) => files(readZip(message.bytes, maxSize))],
]);

export const UNPACK_FORMATS = [...FORMATS.keys(), 'csv:x'].toSorted();

/** The function throws a `Refusal` for a payload that is not wholly in the format, or is over a limit. */
export function unpackerFor(name: string, limits: UnpackLimits): (message: Message) => readonly Piece[] {
  const format = name.startsWith('csv:') ? csv(name.slice('csv:'.length)) : FORMATS.get(name);
  if (format === undefined) throw new Refusal(`"${name}" is not a format${suggestion(name, UNPACK_FORMATS)}`);
  return (message) => {
    const pieces: Piece[] = [];
    for (const piece of format(message, limits)) {
      if (pieces.push(piece) > limits.maxEntries) {
        throw new Refusal(`the archive has more than the limit of ${limits.maxEntries} entries`);
      }
    }
    return pieces;
  };
}

function binary(message: Message): Iterable<Piece> {
  const { archive } = message;
  if (archive?.deferred === undefined || archive.deferred.compression !== undefined)
    return payloads(readBinaryArchive(message.bytes));
  return archive.members.map((member) =>
    member.isStructured ? { value: member.value } : { payload: member.raw ?? member.bytes },
  );
}

function* payloads(all: Iterable<Uint8Array>): Generator<Piece> {
  for (const payload of all) yield { payload };
}

function* values(all: Iterable<Value>): Generator<Piece> {
  for (const value of all) yield { value };
}

function csv(delimiter: string): Format {
  if (!isDelimiter(delimiter))
    throw new Refusal(`${JSON.stringify(delimiter)} cannot separate cells; give one character`);
  return (message) => {
    if (typeof message.raw !== 'string' && !isUtf8(message.bytes)) throw new Refusal('the CSV is not in UTF-8');
    return values(parseCsv(message.text, { delimiter }));
  };
}

function* files(entries: Iterable<ArchiveEntry>): Generator<Piece> {
  for (const { name, bytes } of entries)
    yield { payload: bytes, added: name === '' ? undefined : { archive_filename: name } };
}

function lines(message: Message, { maxEntries }: UnpackLimits): Iterable<Piece> {
  const most = Math.min(maxEntries + 1, 2 ** 32 - 1);
  if (typeof message.raw === 'string' || isUtf8(message.bytes))
    return message.text.split('\n', most).map((payload) => ({ payload }));
  return message.bytes
    .toString('latin1')
    .split('\n', most)
    .map((line) => ({ payload: Buffer.from(line, 'latin1') }));
}

function jsonMap(message: Message): Iterable<Piece> {
  const map = documentAs(message, 'map', isObject);
  return Object.keys(map)
    .sort(compareText)
    .map((key) => ({ value: map[key], added: { archive_key: key } }));
}

function documentAs<T extends Value>(message: Message, kind: string, is: (value: Value) => value is T): T {
  let problem = 'it is another kind of value';
  try {
    if (is(message.value)) return message.value;
  } catch (error) {
    problem = describeError(error);
  }
  throw new Refusal(`failed to parse message into JSON ${kind}: ${problem}`);
}
