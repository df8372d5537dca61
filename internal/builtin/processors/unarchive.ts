import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { count, size } from '../../core/component/fields.ts';
import { hasFault, type Batch, type Message, type Metadata } from '../../core/message/message.ts';
import { ofFirstMember } from '../../core/message/row-id.ts';
import { getField, withFields } from '../../core/message/value.ts';
import { unpackerFor, UNPACK_FORMATS, type Piece } from '../../formats/archives/unpack.ts';
import { DEFAULT_MAX_SIZE } from '../../formats/compression/index.ts';

export default define({
  kind: 'processor',
  name: 'unarchive',
  summary: 'Replaces each message with the messages that it holds.',
  details: `Each new message has the archive's metadata and error flag, with its place added to any \`row_id\`. \`tar\` and \`zip\` add \`archive_filename\`, and \`json_map\` adds \`archive_key\`. An archive that is damaged or over a limit is flagged and left whole.

If the \`archive\` processor made it and it has since been through the \`sqlite\` buffer, each message gets its own metadata and error flag back, with any changes that were made to the archive's.`,
  stateless: true,
  config: z.strictObject({
    format: z.string().describe(`One of ${UNPACK_FORMATS.join(', ')}, where \`x\` is the character between cells.`),
    max_entries: count.min(1).default(2_000_000).describe('Most messages from one archive.'),
    max_size: size.prefault(DEFAULT_MAX_SIZE).describe('Most bytes that the entries of a `zip` archive may come to.'),
  }),
  create({ format, max_entries, max_size }, context) {
    const unpack = unpackerFor(format, { maxEntries: max_entries, maxSize: max_size });
    return eachMessage(context, (message) => {
      const pieces = unpack(message);
      const { archive } = message;
      // What comes out of an archive is not one, and must not keep its members in memory.
      const parent = archive === undefined ? message : message.withPayload('').withArchive(undefined);
      if (archive?.stored && archive.members.length === pieces.length) return restore(parent, pieces, archive.members);
      return pieces.map((piece) => unpacked(parent, piece, parent.metadata));
    });
  },
});

function unpacked(parent: Message, { payload, value, added }: Piece, inherited: Metadata): Message {
  const metadata = added === undefined ? inherited : withFields(inherited, added);
  return payload === undefined ? parent.withValue(value!, metadata) : parent.withPayload(payload, metadata);
}

/** An archive starts with its first member's metadata and with a member's flag, so whatever differs was changed since. */
function restore(parent: Message, pieces: readonly Piece[], members: Batch): Batch {
  const withChanges = changesBetween(members[0]!.metadata, ofFirstMember(parent.metadata, members[0]!.metadata));
  const isFlagTheirs = [members[0]!, members.find(hasFault)].some((member) => member && member.error === parent.error);
  // Each member's own fault takes the place of the archive's.
  if (isFlagTheirs) parent.fault?.handle();
  return pieces.map((piece, index) => {
    const { metadata, flag } = members[index]!;
    const whole = unpacked(parent, piece, withChanges(metadata));
    const message = pieces.length === 1 ? whole : whole.asPiece(index, whole.metadata);
    return isFlagTheirs && flag !== parent.flag ? message.withFlag(flag) : message;
  });
}

function changesBetween(before: Metadata, now: Metadata): (metadata: Metadata) => Metadata {
  const set = Object.entries(now).filter(([key, value]) => !isDeepStrictEqual(value, getField(before, key)));
  const deleted = Object.keys(before).filter((key) => !Object.hasOwn(now, key));
  if (set.length === 0 && deleted.length === 0) return (metadata) => metadata;
  let [lastGiven, lastMade] = [before, now];
  return (metadata) => {
    if (metadata === lastGiven) return lastMade;
    lastGiven = metadata;
    return (lastMade = Object.fromEntries([
      ...Object.entries(metadata).filter(([key]) => !deleted.includes(key)),
      ...set,
    ]));
  };
}
