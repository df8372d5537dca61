import { untilAborted } from '../../core/base/clock.ts';
import { asError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { childOutput } from '../../core/component/fields.ts';
import { Queue, queueFields } from '../../store/queue.ts';

export default define({
  kind: 'output',
  name: 'buffered',
  summary: 'Puts a queue on disk in front of one output, so that its outages hold back no other.',
  details: `It is the \`sqlite\` buffer, with the same fields, file format, metrics and \`tiffin buffer\` commands. A message counts as
delivered once it is synced to this queue. What the child refuses becomes a dead letter in this queue's file.

Under a \`fan_out\` broker, the other outputs go on through this one's outage until its queue is full. A finite job ends
only when the queue is empty; on a signal, the backlog stays stored. Each queue needs a \`path\` of its own.`,
  holds: 'on disk',
  config: queueFields.extend({ output: childOutput.describe('The child.') }),
  target: ({ path }) => path,
  create(config, context) {
    const queue = new Queue(config, context);
    const child = context.outputBehind(queue.store, config.output);
    let delivering: Promise<void> | undefined;
    return {
      async start() {
        await child.start();
        delivering = queue.run(child.send, context.stopping).catch((error: unknown) => context.fail(asError(error)));
        context.stopping.addEventListener('abort', () => child.drain(), { once: true });
      },
      // Positions belong to the input's store.
      send: ({ batches, ack }) => queue.send({ batches, ack }),
      drain() {},
      async close() {
        if (delivering !== undefined) {
          queue.end();
          await untilAborted(delivering, context.stopped);
          child.drain();
          await queue.close();
        }
        await child.close();
      },
    };
  },
});
