import { failAll, firstError, type Emit, type Failures, type Transaction } from '../../core/component/transaction.ts';
import type { Identity } from '../../core/message/identity.ts';
import type { Batch, Message } from '../../core/message/message.ts';

/** Finds which of some messages a later one was made from. */
export class Sources {
  private readonly places = new Map<Identity, number[]>();
  private readonly has = (identity: Identity): boolean => this.places.has(identity);

  constructor(private readonly batch: Batch) {
    batch.forEach(
      ({ identity }, place) => this.places.get(identity)?.push(place) ?? this.places.set(identity, [place]),
    );
  }

  /** In the order of the batch. Several for a merger, and none for a message that a plugin made from nothing. */
  of({ identity }: { readonly identity: Identity }): Message[] {
    const places = identity.nearest(this.has).flatMap((source) => this.places.get(source)!);
    return places.sort((left, right) => left - right).map((place) => this.batch[place]!);
  }

  /** The place in the batch of the message that `result` was chiefly made from. */
  placeOf(result: Message): number | undefined {
    for (let step: Identity | undefined = result.identity; step; step = step.parents[0]) {
      const places = this.places.get(step);
      if (places) return places[0];
    }
    return undefined;
  }
}

/**
 * Turns failures among the `results` of processing one batch into failures among its own messages. When in doubt it
 * blames more, since a repeat is better than a loss: a message that left no result may have shaped one that failed.
 */
export function traceFailures(batch: Batch, results: readonly Batch[], failures: Failures): Failures | undefined {
  const made = results.flat();
  if (!made.some((result) => failures.has(result))) return undefined;

  const sources = new Sources(batch);
  const untraced = new Set(batch);
  const blamed = new Map<Message, Error>();
  for (const result of made) {
    const own = sources.of(result);
    const error = failures.get(result);
    if (error && own.length === 0) return failAll([batch], error);
    for (const source of own) {
      untraced.delete(source);
      if (error) blamed.set(source, error);
    }
  }
  const error = firstError(blamed);
  for (const source of untraced) blamed.set(source, error);
  return blamed;
}

/** Sends on copies of some messages, made by `copy`, and reports a failure of one as that of its original. */
export function sendCopies(
  emit: Emit,
  { batches, ack }: Transaction,
  copy: (message: Message) => Message,
): ReturnType<Emit> {
  const originals = new Map<Message, Message>();
  const remember = (message: Message): Message => {
    const made = copy(message);
    originals.set(made, message);
    return made;
  };
  return emit({
    batches: batches.map((batch) => batch.map(remember)),
    ack: (failures) => ack(failures && new Map([...failures].map(([made, error]) => [originals.get(made)!, error]))),
  });
}

/** Results that each have an identity of their own, which leads back to every message that may have gone into them. */
export function identified(batch: Batch, made: readonly Batch[]): readonly Batch[] {
  const results = made.flat();
  if (results.length === batch.length && results.every(({ identity }, at) => identity === batch[at]!.identity))
    return made;
  const sources = new Sources(batch);
  const traced = new Set(results.flatMap((result) => sources.of(result)));
  const untraced = batch.filter((message) => !traced.has(message));
  const asOne = (messages: Batch): Batch => messages.slice(0, 1).map((first) => first.mergedWith(messages));
  const [all, lost] = [asOne(batch), asOne(untraced)];
  let place = 0;
  const rowIds = new Set<unknown>();
  const identify = (result: Message): Message => {
    const { metadata } = result;
    const isOwn = !rowIds.has(metadata.row_id) && Boolean(rowIds.add(metadata.row_id));
    return result
      .mergedWith(sources.placeOf(result) === undefined ? all : lost)
      .asPiece(place++, isOwn ? metadata : undefined);
  };
  return made.map((messages) => messages.map(identify));
}
