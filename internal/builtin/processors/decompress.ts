import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { size } from '../../core/component/fields.ts';
import { deferArchive } from '../../formats/archives/binary-archive.ts';
import { decompress, DECOMPRESS_ALGORITHMS, DEFAULT_MAX_SIZE } from '../../formats/compression/index.ts';

export default define({
  kind: 'processor',
  name: 'decompress',
  summary: "Decompresses each message's payload.",
  details: `A message is flagged and left as it was if its payload is cut short, fails its checksum, has other data after its end, or is larger than \`max_size\` once decompressed. \`flate\` and \`snappy\` have no checksum.

Several \`gzip\`, \`bzip2\`, \`lz4\` or \`zstd\` files joined end to end are read as one. \`max_size\` does not apply to a \`binary\` archive that Tiffin itself compressed and still holds as messages.

A batch is in memory whole. If one holds many large files, as it may after \`unarchive\`, put \`split\` in front.`,
  stateless: true,
  config: z.strictObject({
    algorithm: z.enum(DECOMPRESS_ALGORITHMS).describe('The format to read.'),
    max_size: size.prefault(DEFAULT_MAX_SIZE).describe('Most bytes that one message may decompress to.'),
  }),
  create: ({ algorithm, max_size }, context) =>
    eachMessage(context, (message) => {
      const { archive } = message;
      if (archive?.deferred?.compression?.algorithm !== algorithm) {
        return message.withPayload(decompress(algorithm, message.bytes, max_size));
      }
      return message.withArchive({ ...archive, deferred: deferArchive(archive.members) });
    }),
});
