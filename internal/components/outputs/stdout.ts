import { fstatSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import { ByteWriter } from '../../base/bytes.ts';
import { errorCode, FatalError } from '../../base/errors.ts';
import { define } from '../../component/define.ts';
import { encodeBatches, outputCodec } from '../../component/output-codec.ts';

export default define({
  kind: 'output',
  name: 'stdout',
  summary: 'Writes messages to standard output.',
  config: z.strictObject({ codec: outputCodec }),
  create({ codec }) {
    const out = new ByteWriter();
    let isFile: boolean | undefined;
    return {
      write(batches) {
        const bytes = encodeBatches(codec, batches, out);
        isFile ??= fstatSync(1).isFile();
        // On a file, Node's stream reports success for a write that a full disk cut short.
        return isFile ? writeFileSync(1, bytes) : writeToStream(bytes);
      },
    };
  },
});

function writeToStream(bytes: Buffer): Promise<void> {
  return new Promise((written, failed) => {
    process.stdout.write(bytes, (error) => {
      if (!error) written();
      else failed(errorCode(error) === 'EPIPE' ? new FatalError('standard output was closed by its reader') : error);
    });
  });
}
