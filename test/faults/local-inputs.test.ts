import { appendFileSync } from 'node:fs';
import { inputFaults, NOTING_OUTPUT } from '../support/faults/inputs.ts';
import type { Space } from '../support/faults/outputs.ts';
import { asLines } from '../support/faults/sources.ts';
import type { Running } from '../support/running.ts';

const LOCAL = { isLocal: true, hasUnreadable: true };
const SHORT_LINES = { lines: { max_buffer_size: 10_000 } };
const TOO_LONG = `${'x'.repeat(20_000)}\n`;
const FIRST_COLUMN = [{ mapping: 'root = this.payload' }];

function textFile(space: Space) {
  space.write('in.txt', '');
  const append = (text: string) => appendFileSync(space.path('in.txt'), text);
  return { supply: (payloads: string[]) => append(asLines(payloads)), supplyUnreadable: () => append(TOO_LONG) };
}

function csvFile(space: Space) {
  space.write('in.csv', 'payload,n\n');
  const append = (text: string) => appendFileSync(space.path('in.csv'), text);
  return {
    supply: (payloads: string[]) => append(asLines(payloads.map((payload, n) => `${payload},${n}`))),
    supplyUnreadable: () => append('one,cell,too many\n'),
  };
}

const toStdin = (payloads: string[], tiffin: Running) => tiffin.child.stdin.write(asLines(payloads));

inputFaults('file', { ...LOCAL, finite: true }, ({ space }) => ({
  ...textFile(space),
  input: { file: { paths: ['in.txt'], scanner: SHORT_LINES } },
}));

inputFaults('file_tail', LOCAL, ({ space }) => ({
  ...textFile(space),
  input: { file_tail: { path: 'in.txt', max_record_size: 10_000 } },
}));

inputFaults('csv', { ...LOCAL, finite: true }, ({ space }) => ({
  ...csvFile(space),
  input: { csv: { paths: ['in.csv'] }, processors: FIRST_COLUMN },
}));

inputFaults('csv_tail', LOCAL, ({ space }) => ({
  ...csvFile(space),
  input: { csv_tail: { paths: ['in.csv'] }, processors: FIRST_COLUMN },
}));

inputFaults('stdin', LOCAL, () => ({
  input: { stdin: { scanner: SHORT_LINES } },
  supply: toStdin,
  supplyUnreadable: (tiffin) => tiffin.child.stdin.write(TOO_LONG),
}));

inputFaults('generate', { isLocal: true, finite: true }, () => {
  const generate = { count: 0, interval: '250ms', mapping: '' };
  return {
    input: { generate },
    supply(payloads) {
      generate.count = payloads.length;
      generate.mapping = `root = ${JSON.stringify(payloads)}.index(counter() - 1)`;
    },
  };
});

// Each row goes through the buffer twice: from standard input to the channel, and from there to the file.
inputFaults('inproc', { isLocal: true }, () => ({
  input: { broker: { inputs: [{ stdin: {} }, { inproc: 'loop', processors: [{ mutation: 'meta looped = true' }] }] } },
  config: {
    output: {
      switch: { cases: [{ check: '@looped == true', output: NOTING_OUTPUT }, { output: { inproc: 'loop' } }] },
    },
  },
  supply: toStdin,
}));
