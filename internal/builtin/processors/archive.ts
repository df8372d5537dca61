import { z } from 'zod';
import { ByteWriter } from '../../core/base/bytes.ts';
import { describeError, Refusal } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import { interpolation } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { ofArchive } from '../../core/message/row-id.ts';
import type { Value } from '../../core/message/value.ts';
import type { ArchiveEntry } from '../../formats/archives/archive-entry.ts';
import { asArchived, deferArchive } from '../../formats/archives/binary-archive.ts';
import { writeTar } from '../../formats/archives/tar.ts';
import { writeZip } from '../../formats/archives/zip.ts';

const FORMATS = ['binary', 'concatenate', 'json_array', 'lines', 'tar', 'zip'] as const;

type Pack = (batch: Batch, path: Interpolation) => Message;

const NEWLINE = 0x0a;

const PACKERS: Readonly<Record<Exclude<(typeof FORMATS)[number], 'binary'>, Pack>> = {
  concatenate: (batch) => batch[0]!.withPayload(join(batch)),
  json_array: (batch) => batch[0]!.withValue(batch.map(documentOf)),
  lines: (batch) => batch[0]!.withPayload(join(batch, NEWLINE)),
  tar: (batch, path) => batch[0]!.withPayload(writeTar(asFiles(batch, path), new Date())),
  zip: (batch, path) => batch[0]!.withPayload(writeZip(asFiles(batch, path), new Date())),
};

export default define({
  kind: 'processor',
  name: 'archive',
  summary: 'Joins the messages of a batch into one.',
  details: `The archive has the metadata and error flag of the first message, but a \`row_id\` of its own. A message whose failure nothing has handled is left out or, if a later part of the config may yet handle it, gives the archive its flag. If it cannot be made, the batch goes on unchanged with every message flagged.

When an archive passes through the \`sqlite\` buffer, \`unarchive\` gives each message its own metadata back.`,
  config: z.strictObject({
    format: z
      .enum(FORMATS)
      .describe(
        '`binary` gives each payload a length; `concatenate` and `lines` join payloads with nothing or a line break; `json_array` needs JSON.',
      ),
    path: interpolation.prefault('').describe('The name of each message in a `tar` or `zip` archive.'),
  }),
  create: ({ format, path }) => ({
    process(batch) {
      const members = format === 'binary' ? batch.map(asArchived) : batch;
      const archive =
        format === 'binary'
          ? batch[0]!.withArchive({ members, stored: false, deferred: deferArchive(members) })
          : PACKERS[format](batch, path).withArchive({ members, stored: false });
      return [[archive.withMetadata(ofArchive(batch)).mergedWith(batch)]];
    },
  }),
});

function join(batch: Batch, separator?: number): Buffer {
  const out = new ByteWriter();
  batch.forEach((message, index) => {
    if (index > 0 && separator !== undefined) out.byte(separator);
    message.writeTo(out);
  });
  return out.view();
}

function documentOf(message: Message): Value {
  try {
    return message.value;
  } catch (error) {
    throw new Refusal(`failed to parse message as JSON: ${describeError(error)}`);
  }
}

function asFiles(batch: Batch, path: Interpolation): ArchiveEntry[] {
  return batch.map((message, index) => ({ name: path.text(batch, index), bytes: message.bytes }));
}
