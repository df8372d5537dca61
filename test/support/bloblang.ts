import type { Cache } from '../../internal/core/component/contracts.ts';
import { Message } from '../../internal/core/message/message.ts';
import { compileMapping } from '../../internal/languages/bloblang/index.ts';
import { newEnvironment } from '../../internal/languages/bloblang/types.ts';

export const compile = (source: string, folder = '.') => compileMapping(source, newEnvironment(folder));

/** The payload that a mapping makes, `<deleted>`, or `!` and the error without the line that it starts with. */
export function outcome(source: string, input = '{}', metadata = {}) {
  const mapping = compile(source);
  try {
    return mapping.map([Message.of(input, metadata)], 0)?.text ?? '<deleted>';
  } catch (error) {
    return `!${(error as Error).message.replace('failed assignment (line 1): ', '')}`;
  }
}

export function mapCache(): Cache {
  const values = new Map<string, Uint8Array>();
  return {
    get: (key) => values.get(key),
    set: (key, value) => void values.set(key, value),
    add: (key, value) => !values.has(key) && Boolean(values.set(key, value)),
    delete: (key) => void values.delete(key),
  };
}
