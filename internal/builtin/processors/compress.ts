import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { deferArchive } from '../../formats/archives/binary-archive.ts';
import { checkCompression, compress, COMPRESS_ALGORITHMS, DEFAULT_LEVEL } from '../../formats/compression/index.ts';

export default define({
  kind: 'processor',
  name: 'compress',
  summary: "Compresses each message's payload.",
  details: '`pgzip` is the same as `gzip`. `snappy` is one raw block, and `lz4` and `zstd` are frames with a checksum.',
  stateless: true,
  config: z.strictObject({
    algorithm: z.enum(COMPRESS_ALGORITHMS).describe('The format to write.'),
    level: z
      .int()
      .default(DEFAULT_LEVEL)
      .describe(
        'From 1 (fast) to 9 (small), or to 19 for `zstd`; -1 for the default. `lz4` and `snappy` have one level.',
      ),
  }),
  create({ algorithm, level }, context) {
    checkCompression(algorithm, level);
    return eachMessage(context, (message) => {
      const { archive } = message;
      if (archive?.deferred === undefined || archive.deferred.compression !== undefined) {
        return message.withPayload(compress(algorithm, message.bytes, level));
      }
      return message.withArchive({ ...archive, deferred: deferArchive(archive.members, { algorithm, level }) });
    });
  },
});
