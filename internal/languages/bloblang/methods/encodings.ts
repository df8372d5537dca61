import { MIB } from '../../../core/base/units.ts';
import {
  checkCompression,
  compress,
  COMPRESS_ALGORITHMS,
  decompress,
  DECOMPRESS_ALGORITHMS,
  DEFAULT_LEVEL,
  DEFAULT_MAX_SIZE,
} from '../../../formats/compression/index.ts';
import { Failure } from '../failure.ts';
import { SCHEMES, type Scheme } from '../formats/binary-text.ts';
import { kind } from '../kinds.ts';
import { defineMethod, oneOf, param, type MethodFamily } from '../table.ts';
import { toBytes } from '../values.ts';

const scheme = param.string('scheme', oneOf(SCHEMES.keys()));

function schemeNamed(name: string): Scheme {
  const found = SCHEMES.get(name);
  if (found === undefined) throw new Failure(`unrecognized encoding type: ${name}`);
  return found;
}

export const encodingMethods: MethodFamily = {
  title: 'Encodings and compression',
  entries: [
    defineMethod({
      name: 'encode',
      summary: 'Writes bytes, or the bytes of a string, as text.',
      target: kind.stringOrBytes,
      params: [scheme],
      examples: [['root = this.login.encode("base64")', '{"login":"pump:4"}', 'cHVtcDo0']],
      prepare(name) {
        const chosen = schemeNamed(name);
        return (data) => chosen.encode(toBytes(data));
      },
    }),
    defineMethod({
      name: 'decode',
      summary: 'The bytes that a text encodes. Follow it with `string` to put text into a document.',
      target: kind.stringOrBytes,
      params: [scheme],
      examples: [['root.tag = this.tag.decode("hex").string()', '{"tag":"70756d70"}', '{"tag":"pump"}']],
      prepare(name) {
        const chosen = schemeNamed(name);
        return (text) => chosen.decode(text.toString());
      },
    }),
    defineMethod({
      name: 'compress',
      summary: 'Compresses a string or bytes.',
      target: kind.bytes,
      bareErrors: true,
      params: [
        param.string('algorithm', oneOf(COMPRESS_ALGORITHMS)),
        param.integer('level', 'How hard to try, where the algorithm has levels; -1 is its default.', DEFAULT_LEVEL),
      ],
      examples: [['root = content().compress("snappy").encode("hex")', 'pump', '040c70756d70']],
      prepare(algorithm, level) {
        checkCompression(algorithm, DEFAULT_LEVEL);
        return (bytes) => compress(algorithm, bytes, level);
      },
    }),
    defineMethod({
      name: 'decompress',
      summary: `Decompresses to bytes. It fails if there would be more than ${DEFAULT_MAX_SIZE / MIB} MiB.`,
      target: kind.bytes,
      bareErrors: true,
      params: [param.string('algorithm', oneOf(DECOMPRESS_ALGORITHMS))],
      examples: [['root = content().decode("hex").decompress("snappy")', '040c70756d70', 'pump']],
      prepare(algorithm) {
        if (!DECOMPRESS_ALGORITHMS.some((known) => known === algorithm))
          throw new Failure(`compression type not recognised: ${algorithm}`);
        return (bytes) => decompress(algorithm, bytes);
      },
    }),
  ],
};
