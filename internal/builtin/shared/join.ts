/** Joins the documents of several inputs on a field, one shard of its values at a time. */
import { crc32 } from 'node:zlib';
import { describeError, Refusal } from '../../core/base/errors.ts';
import type { DeadLetter } from '../../core/component/transaction.ts';
import type { Message } from '../../core/message/message.ts';
import { isObject, type Value, type ValueObject } from '../../core/message/value.ts';
import { keepBoth, mergeObjects, type Clash } from '../../languages/bloblang/merge.ts';
import { deletePath, getPath, parsePath, type Path } from '../../languages/bloblang/paths.ts';
import { toText } from '../../languages/bloblang/values.ts';

export interface JoinRule {
  readonly id_path: string;
  readonly iterations: number;
  readonly merge_strategy: keyof typeof CLASHES;
}

const CLASHES = { array: keepBoth, replace: (_, second) => second, keep: (first) => first } satisfies Record<
  string,
  Clash
>;

export class Join {
  readonly joined = new Map<string, Message>();
  /** The messages that have nothing to be joined by. */
  readonly left: DeadLetter[] = [];
  private readonly idPath: Path;

  constructor(
    private readonly rule: JoinRule,
    private readonly shard: number,
    private readonly component: string,
  ) {
    this.idPath = parsePath(rule.id_path);
  }

  /** Returns all that is known under the message's id so far, unless it belongs to another shard or has none. */
  add(message: Message): Message | undefined {
    try {
      const { value } = message;
      const id = getPath(value, this.idPath) ?? null;
      if (!isObject(value) || id === null) throw new Refusal(`it has no ${this.rule.id_path}`);
      const key = toText(id);
      if (crc32(key) % this.rule.iterations !== this.shard) return undefined;
      const earlier = this.joined.get(key);
      const merged = earlier
        ? mergeObjects(
            earlier.value as ValueObject,
            deletePath(value, this.idPath) as Value,
            CLASHES[this.rule.merge_strategy],
          )
        : value;
      const result = message
        .withValue(merged, { ...earlier?.metadata, ...message.metadata })
        .mergedWith(earlier ? [earlier] : []);
      this.joined.set(key, result);
      return result;
    } catch (error) {
      const reason = `it cannot be joined: ${describeError(error)}`;
      this.left.push({ batch: [message], reason, stage: 'input', component: this.component });
      return undefined;
    }
  }
}
