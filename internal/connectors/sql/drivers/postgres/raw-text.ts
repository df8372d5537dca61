/**
 * A SQL_ASCII database keeps whatever bytes it is given. Asked for UTF-8, it fails a whole query over one byte that is not,
 * so it is asked for the bytes. pg would put U+FFFD in their place, so such rows are read here.
 */
import { isUtf8 } from 'node:buffer';
import type { Duplex } from 'node:stream';
import { Encoding } from '../../../../formats/csv/encoding.ts';
import type { Column } from '../../driver.ts';

/** The type of a message, and its length. */
const HEADER_BYTES = 5;
const DATA_ROW = 0x44;

export interface DataRow {
  readonly fields: readonly (string | Buffer | null)[];
  readonly length: number;
}

/** Takes the rows out of what pg reads. Call it while the server has nothing to say. */
export function divertRows(stream: Duplex, onRow: (row: DataRow) => void): void {
  const [parse] = stream.listeners('data') as [(message: Buffer) => void];
  let chunks: Buffer[] = [];
  let missing = HEADER_BYTES;
  stream.off('data', parse).on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    if ((missing -= chunk.length) > 0) return;
    let rest = Buffer.concat(chunks);
    for (let size; (size = rest.length < HEADER_BYTES ? HEADER_BYTES : 1 + rest.readUInt32BE(1));) {
      if ((missing = size - rest.length) > 0) break;
      if (rest[0] === DATA_ROW) onRow(rowOf(rest));
      else parse(rest.subarray(0, size));
      rest = rest.subarray(size);
    }
    chunks = [rest];
  });
}

function rowOf(message: Buffer): DataRow {
  const fields: (string | Buffer | null)[] = [];
  let at = HEADER_BYTES + 2;
  for (let left = message.readUInt16BE(HEADER_BYTES); left > 0; left--) {
    const size = message.readInt32BE(at);
    const start = at + 4;
    at = start + Math.max(size, 0);
    const text = size < 0 ? null : message.toString('utf8', start, at);
    const isDamaged = text?.includes('\uFFFD') && !isUtf8(message.subarray(start, at));
    fields.push(isDamaged ? Buffer.from(message.subarray(start, at)) : text);
  }
  return { fields, length: at };
}

/** By "Character Set Support", where a name differs from the web's by more than its punctuation. */
const LABELS: Readonly<Record<string, string>> = {
  latin7: 'iso-8859-13',
  latin8: 'iso-8859-14',
  latin9: 'iso-8859-15',
  koi8r: 'koi8-r',
  koi8u: 'koi8-u',
  win866: 'ibm866',
  uhc: 'euc-kr',
  'euc-cn': 'gbk',
};

/** What a column of text needs, given the DSN's `client_encoding`. The cell stays bytes, so that it is exact as a key. */
export function rawTextColumn(clientEncoding = ''): Omit<Column, 'name'> {
  const name = clientEncoding.toLowerCase().replaceAll('_', '-');
  const encoding = encodingNamed(LABELS[name] ?? name.replace(/^win(?=\d)/, 'windows-'));
  return {
    present: (cell) => (cell instanceof Buffer ? (encoding?.decode(cell) ?? cell) : cell),
    undecodable: encoding
      ? `is neither UTF-8 nor ${clientEncoding}`
      : 'is not UTF-8; name its encoding in the dsn, such as client_encoding=WIN1252',
  };
}

function encodingNamed(label: string): Encoding | undefined {
  try {
    const encoding = new Encoding(label);
    return encoding.name === 'utf-8' ? undefined : encoding;
  } catch {
    return undefined;
  }
}
