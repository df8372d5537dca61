import { z } from 'zod';
import { errorCode, FatalError } from '../../base/errors.ts';
import { define } from '../../component/define.ts';
import { encodeBatches, outputCodec } from '../../component/output-codec.ts';
import { ByteWriter } from '../../base/bytes.ts';

export default define({
  kind: 'output',
  name: 'stdout',
  summary: 'Writes messages to standard output.',
  config: z.strictObject({ codec: outputCodec }),
  create({ codec }) {
    const out = new ByteWriter();
    return {
      write: (batches) =>
        new Promise((written, failed) => {
          process.stdout.write(encodeBatches(codec, batches, out), (error) => {
            if (!error) written();
            else
              failed(errorCode(error) === 'EPIPE' ? new FatalError('standard output was closed by its reader') : error);
          });
        }),
    };
  },
});
