import { z } from 'zod';
import { Appender } from '../../core/base/appender.ts';
import { ByteWriter } from '../../core/base/bytes.ts';
import { asError, Doubt, errorCode, Objection } from '../../core/base/errors.ts';
import { replaceDurably } from '../../core/base/files.ts';
import { inParallel } from '../../core/base/parallel.ts';
import { PartialFailure, type Output } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import { interpolation } from '../../core/component/fields.ts';
import { encodeBatches, outputCodec, type OutputCodec } from '../../core/component/output-codec.ts';
import { pathFor } from '../../core/component/path-template.ts';
import type { Message } from '../../core/message/message.ts';
import { LOCAL, Patience } from '../../runtime/net/patience.ts';

export default define({
  kind: 'output',
  name: 'file',
  summary: 'Appends messages to a file, and syncs it before they count as delivered.',
  details:
    'Missing folders are made. A value put into `path` cannot leave the folder that the path starts with; such a message is refused. A file that is renamed or deleted is made anew at the next write. Under `all-bytes` a file is replaced in one step, and keeps its mode and, where the user may set them, its owner and group.',
  config: z.strictObject({
    path: interpolation.describe('The file, which may differ for each message.'),
    codec: outputCodec,
  }),
  target: ({ path }) => path.source,
  create({ path, codec }, { health }) {
    const disk = new Patience(health);
    return path.fixed === undefined || codec.replaces ? manyFiles(path, codec, disk) : oneFile(path.fixed, codec, disk);
  },
});

/** Syncs overlap well, but each open file takes a descriptor. */
const FILES_AT_ONCE = 16;

function oneFile(path: string, codec: OutputCodec, disk: Patience): Output {
  const out = new ByteWriter();
  const file = new Appender(path, codec.ending);
  return {
    write: (batches) => disk.within(LOCAL, () => file.append(encodeBatches(codec, batches, out))),
    close: () => file.close(),
  };
}

function manyFiles(template: Interpolation, codec: OutputCodec, disk: Patience): Output {
  return {
    async write(batches) {
      const failures = new Map<Message, Error>();
      const files = new Map<string, { messages: Message[]; out: ByteWriter }>();
      for (const batch of batches) {
        batch.forEach((message, index) => {
          try {
            const path = pathFor(template, batch, index);
            const { bytes } = message;
            const file = files.get(path) ?? { messages: [], out: new ByteWriter(bytes.length + 1) };
            files.set(path, file);
            if (codec.replaces) file.out.length = 0;
            codec.write(file.out, message);
            file.messages.push(message);
          } catch (error) {
            failures.set(message, asError(error));
          }
        });
      }

      await inParallel([...files], FILES_AT_ONCE, ([path, { messages, out }]) =>
        disk
          .within(LOCAL, () => store(path, codec, out.view()))
          .catch((error: Error) => {
            const failure = template.fixed === undefined ? blamed(error) : error;
            for (const message of messages) failures.set(message, failure);
          }),
      );
      if (failures.size > 0) throw new PartialFailure(failures);
    },
  };
}

/** For a path that was made from a message, which may have named a folder, a file as a folder, or one that is not ours. */
function blamed(error: Error): Error {
  const code = errorCode(error) ?? '';
  if (['EISDIR', 'ENOTDIR', 'EEXIST', 'ENAMETOOLONG', 'ELOOP'].includes(code))
    return new Objection(error.message, code);
  return ['EACCES', 'EPERM', 'EROFS', 'EINVAL'].includes(code) ? new Doubt(error.message, code) : error;
}

async function store(path: string, codec: OutputCodec, bytes: Buffer): Promise<void> {
  if (codec.replaces) return replaceDurably(path, bytes);
  const file = new Appender(path, codec.ending);
  await file.append(bytes);
  await file.close();
}
