import { addAbortSignal } from 'node:stream';
import { z } from 'zod';
import { describeError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks } from '../../core/component/fields.ts';
import { ignoreAck } from '../../core/component/transaction.ts';
import { NO_METADATA } from '../../core/message/message.ts';
import { emitPages, scannerFields, scannerOf } from '../../formats/scan/scanning.ts';

export default define({
  kind: 'input',
  name: 'stdin',
  summary: 'Reads standard input to its end, cutting it into messages with a scanner.',
  cannotRedeliver: true,
  config: z.strictObject({ ...scannerFields, auto_replay_nacks: autoReplayNacks }),
  create(config, context) {
    const scanner = scannerOf(config, context);
    return {
      replayNacks: config.auto_replay_nacks,
      async run(emit, signal) {
        if (process.stdin.readableEnded) return;
        if (process.stdin.destroyed)
          return context.incomplete('standard input cannot be read again after it was stopped');
        const pages = scanner.scan(addAbortSignal(signal, process.stdin), { name: '', metadata: NO_METADATA });
        try {
          await emitPages(pages, { emit, signal, nextAck: () => ignoreAck });
        } catch (error) {
          if (!signal.aborted) context.incomplete(`standard input was not read to its end: ${describeError(error)}`);
        }
      },
    };
  },
});
