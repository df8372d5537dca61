import { define } from '../../core/component/define.ts';
import { Queue, queueFields } from '../../store/queue.ts';

export default define({
  kind: 'buffer',
  name: 'sqlite',
  summary: 'Keeps messages in a file until they are delivered, through outages, crashes and power cuts.',
  details: `The input is acknowledged once its messages, and its position, are synced to the file. A message is deleted once
the output has delivered it, and a restart begins at the oldest one that is left. Batches, metadata and error flags are
kept. Behind the buffer a timestamp in a payload is its text, and bytes are still bytes.

A finite job ends when the buffer is empty. On a signal, the backlog stays stored. A buffer file of Bento's at \`path\` is
imported. One process at a time may use the file; \`tiffin buffer\` works on it whether or not Tiffin is running.`,
  holds: 'on disk',
  config: queueFields,
  target: ({ path }) => path,
  create: (config, context) => new Queue(config, context),
});
