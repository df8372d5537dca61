import { z } from 'zod';
import type { Sink } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { childOutput } from '../../core/component/fields.ts';
import { failedBatches, type Emit, type Failures } from '../../core/component/transaction.ts';
import type { Message } from '../../core/message/message.ts';
import { withFields } from '../../core/message/value.ts';
import { outlastingOutages } from '../../runtime/flow/outlasting.ts';
import { Pressure } from '../../runtime/flow/sinks.ts';
import { sendCopies } from '../../runtime/flow/trace.ts';

export default define({
  kind: 'output',
  name: 'fallback',
  summary: 'Tries a list of outputs in turn, giving each only the messages that the one before it failed on.',
  details:
    'Those messages have the reason in the metadata `fallback_error`. An output that cannot connect is passed over at once, and used again as soon as it can. If the last one has an outage too, the whole list is tried again, in order.',
  config: z.array(childOutput).min(1),
  bypasses: () => 'to another',
  create(outputs, context) {
    const last = outputs.length - 1;
    const children = outputs.map((config, index) =>
      context.output(config, { outages: true, refusals: index < last || context.catches.refusals, keepsOrder: true }),
    );
    return outlastingOutages(children, tryInTurn(children), context);
  },
});

function tryInTurn([first, ...rest]: readonly Sink[]): Emit {
  if (rest.length === 0) return first!.send;
  const next = tryInTurn(rest);
  const pressure = new Pressure();
  return ({ batches, ack }) => {
    const passOn = (failures: Failures): void => {
      const mark = (message: Message): Message =>
        message.withMetadata(withFields(message.metadata, { fallback_error: failures.get(message)!.message }));
      pressure.add(sendCopies(next, { batches: failedBatches(batches, failures), ack }, mark));
    };
    pressure.add(first!.send({ batches, ack: (failures) => (failures ? passOn(failures) : ack()) }));
    return pressure.wait();
  };
}
