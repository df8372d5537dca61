import { ExpectedError, Refusal } from '../../core/base/errors.ts';
import type { Cache } from '../../core/component/contracts.ts';
import type { Message } from '../../core/message/message.ts';
import type { FunctionDefinition, MethodDefinition } from './table.ts';

export class FailedMutation extends Refusal {
  constructor(
    message: string,
    /** The message with the changes made before the failure. */
    readonly edited: Message,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** What the mappings of one config share. */
export interface Environment {
  /** Where `import` and `from` look for a relative path. */
  readonly folder: string;
  /** The config's cache resources. Filled in after mappings are compiled, and before they run. */
  readonly caches: Map<string, Cache>;
  /** The state of `count()`, by name. */
  readonly counts: Map<string, number>;
  /** Users' own, by name. Filled in before mappings are compiled. */
  readonly functions: Map<string, FunctionDefinition>;
  readonly methods: Map<string, MethodDefinition>;
}

export function newEnvironment(folder: string): Environment {
  return { folder, caches: new Map(), counts: new Map(), functions: new Map(), methods: new Map() };
}

/** A mistake in the text of a mapping. The message holds no position; `line` and `column` count from 1. */
export class CompileError extends ExpectedError {
  constructor(
    message: string,
    readonly line: number,
    readonly column: number,
    /** The line at fault with a caret under it. */
    readonly excerpt: string,
  ) {
    super(message);
  }
}
