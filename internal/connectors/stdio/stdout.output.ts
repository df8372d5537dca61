import { fstatSync, writeSync } from 'node:fs';
import { z } from 'zod';
import { ByteWriter } from '../../core/base/bytes.ts';
import { errorCode, FatalError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { encodeBatches, outputCodec } from '../../core/component/output-codec.ts';
import { LOCAL, Patience } from '../../runtime/net/patience.ts';

export default define({
  kind: 'output',
  name: 'stdout',
  summary: 'Writes messages to standard output.',
  takesStdout: true,
  config: z.strictObject({ codec: outputCodec }),
  create({ codec }, { health }) {
    const pipe = new Patience(health);
    const out = new ByteWriter();
    const writeToFile = fileWriter();
    let isFile: boolean | undefined;
    return {
      write(batches) {
        const bytes = encodeBatches(codec, batches, out);
        isFile ??= fstatSync(1).isFile();
        // On a file, Node's stream reports success for a write that a full disk cut short.
        return isFile ? writeToFile(bytes) : pipe.within(LOCAL, () => writeToStream(bytes));
      },
    };
  },
});

/** A write that a full disk cut short is finished before the next, or its stump would run into another message. */
function fileWriter(): (bytes: Buffer) => void {
  let owed: Buffer = Buffer.alloc(0);
  function writeOwed(): void {
    while (owed.length > 0) owed = owed.subarray(writeSync(1, owed));
  }
  return (bytes) => {
    writeOwed();
    owed = bytes;
    try {
      writeOwed();
    } catch (error) {
      // A copy, since the caller uses its memory again.
      owed = Buffer.from(owed);
      throw error;
    }
  };
}

function writeToStream(bytes: Buffer): Promise<void> {
  return new Promise((written, failed) => {
    process.stdout.write(bytes, (error) => {
      if (!error) written();
      else failed(errorCode(error) === 'EPIPE' ? new FatalError('standard output was closed by its reader') : error);
    });
  });
}
