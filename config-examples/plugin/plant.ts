// tiffin run --plugin ./plant.ts ./config.yaml
import { appendFile } from 'node:fs/promises';
import { define, defineFunction, eachMessage, Message, param, Refusal, z } from 'tiffin';

const ramp = define({
  kind: 'input',
  name: 'ramp',
  summary: 'Counts up in steps, as a warming oven would.',
  config: z.strictObject({ to: z.number(), step: z.number().positive().default(1) }),
  create: ({ to, step }) => ({
    replayNacks: true,
    async run(emit, signal): Promise<void> {
      // Waiting for `emit` is what carries back-pressure.
      for (let celsius = 0; celsius <= to && !signal.aborted; celsius += step) {
        await emit({ batches: [[Message.ofValue({ celsius })]], ack() {} });
      }
    },
  }),
});

const deadband = define({
  kind: 'processor',
  name: 'deadband',
  summary: 'Drops a reading that has hardly changed since the last one that it let through.',
  config: z.strictObject({ width: z.number().positive() }),
  create({ width }, context) {
    let last = -Infinity;
    // What this throws flags the message, and counts in `processor_error`.
    return eachMessage(context, (message) => {
      const { celsius } = message.value as { celsius: number };
      if (Math.abs(celsius - last) < width) return null;
      last = celsius;
      return message;
    });
  },
});

const labelPrinter = define({
  kind: 'output',
  name: 'label_printer',
  summary: 'Sends each message to a printer as one line.',
  config: z.strictObject({ device: z.string(), width: z.int().default(40) }),
  create: ({ device, width }) => ({
    // Any other error is an outage, and is retried. After a Refusal, Tiffin finds the message at fault.
    async write(batches): Promise<void> {
      const lines = batches.flat().map((message) => message.text);
      if (lines.some((line) => line.length > width)) throw new Refusal('the text does not fit a label');
      await appendFile(device, `${lines.join('\n')}\n`, { flush: true });
    },
  }),
});

const fahrenheit = defineFunction({
  name: 'fahrenheit',
  summary: 'Converts a temperature.',
  params: [param.float('celsius', 'The temperature in °C.')],
  examples: [['root = fahrenheit(100)', '{}', '212']],
  run: (_, celsius) => celsius * 1.8 + 32,
});

export default [ramp, deadband, labelPrinter, fahrenheit];
