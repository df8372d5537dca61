import { after, inTurn, type Awaitable } from '../base/awaitable.ts';
import { Message, type Batch } from '../message/message.ts';
import type { Context } from './context.ts';
import type { Delivery, Processor } from './contracts.ts';

/** What becomes of one message: another, several, or none. */
export type Outcome = Message | Batch | null;

export type MessageStep = (
  message: Message,
  index: number,
  batch: Batch,
  signal: AbortSignal,
  delivery: Delivery | undefined,
) => Awaitable<Outcome>;

/** A processor that takes a batch's messages one after another. Where `step` throws, that message is flagged and kept. */
export function eachMessage(context: Pick<Context, 'flag'>, step: MessageStep): Processor {
  function attempt(
    batch: Batch,
    index: number,
    signal: AbortSignal,
    delivery: Delivery | undefined,
  ): Awaitable<Outcome> {
    const message = batch[index]!;
    try {
      const outcome = step(message, index, batch, signal, delivery);
      return outcome instanceof Promise ? outcome.catch((error: unknown) => context.flag(message, error)) : outcome;
    } catch (error) {
      return context.flag(message, error);
    }
  }

  return {
    process(batch, signal, delivery) {
      if (batch.length === 1) return after(attempt(batch, 0, signal, delivery), asBatches);
      const results: Message[] = [];
      const keep = (outcome: Outcome): void => {
        if (outcome instanceof Message) results.push(outcome);
        else if (outcome !== null) for (const piece of numbered(outcome)) results.push(piece);
      };
      const done = inTurn(batch, (_, index) => after(attempt(batch, index, signal, delivery), keep));
      return after(done, () => (results.length === 0 ? [] : [results]));
    },
  };
}

function asBatches(outcome: Outcome): Batch[] {
  if (outcome instanceof Message) return [[outcome]];
  return outcome === null || outcome.length === 0 ? [] : [numbered(outcome)];
}

function numbered(pieces: Batch): Batch {
  for (let place = 0; pieces.length > 1 && place < pieces.length; place++) {
    const piece = pieces[place]!;
    if (piece.origin instanceof Message) piece.piece ??= place;
  }
  return pieces;
}
