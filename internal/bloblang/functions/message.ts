import { defineFunction, type FunctionFamily } from '../table.ts';

export const messageFunctions: FunctionFamily = {
  title: 'The message',
  entries: [
    defineFunction({
      name: 'content',
      summary: 'The payload, as bytes.',
      examples: [['root.line = content().string()', 'pump 4 stopped', '{"line":"pump 4 stopped"}']],
      run: ({ batch, index }) => batch[index]!.bytes,
    }),
  ],
};
