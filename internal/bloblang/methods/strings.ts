import { kind } from '../kinds.ts';
import { defineMethod, param, type MethodFamily } from '../table.ts';

export const stringMethods: MethodFamily = {
  title: 'Strings',
  entries: [
    defineMethod({
      name: 'has_prefix',
      summary: 'Whether a string starts with another.',
      target: kind.string,
      params: [param.string('value', 'The start to look for.')],
      examples: [['root = this.sku.has_prefix("EU-")', '{"sku":"EU-204"}', 'true']],
      run: (text, prefix) => text.startsWith(prefix),
    }),
  ],
};
