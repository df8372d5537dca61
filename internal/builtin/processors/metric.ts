import { z } from 'zod';
import { describeError, Refusal } from '../../core/base/errors.ts';
import type { Labels, Metrics } from '../../core/component/context.ts';
import { define } from '../../core/component/define.ts';
import { interpolation } from '../../core/component/fields.ts';
import type { Batch } from '../../core/message/message.ts';

const TYPES = ['counter', 'counter_by', 'gauge', 'timing'] as const;
const MOST_SERIES = 100_000;

type Update = (value: number) => void;

export default define({
  kind: 'processor',
  name: 'metric',
  summary: 'Updates a metric of your own for each message.',
  details: `Messages are never changed or flagged; a value that cannot be used is logged. One processor keeps at most ${MOST_SERIES.toLocaleString('en')} combinations of labels, and logs an error for any further one.`,
  config: z.strictObject({
    type: z
      .enum(TYPES)
      .describe(
        '`counter` adds 1, `counter_by` adds `value`, `gauge` is set to `value`, and `timing` records `value` as nanoseconds.',
      ),
    name: z.string().min(1).describe("The metric's name."),
    labels: z.record(z.string(), interpolation).prefault({}).describe('Labels and their values.'),
    value: interpolation.prefault('').describe('A number. Only a gauge may be negative.'),
  }),
  create({ type, name, labels, value }, { metrics, log }) {
    const names = Object.keys(labels);
    const reserved = names.find(
      (label) => label.startsWith('__') || (type === 'timing' && ['le', 'quantile'].includes(label)),
    );
    if (reserved !== undefined)
      throw new Error(`Prometheus keeps the label ${reserved} for itself; choose another name`);
    const templates = Object.values(labels);
    const series = new Map<string, Update>();

    function seriesFor(batch: Batch, index: number): Update {
      const values = templates.map((template) => template.text(batch, index));
      const key = values.length > 1 ? JSON.stringify(values) : (values[0] ?? '');
      let update = series.get(key);
      if (update !== undefined) return update;
      if (series.size >= MOST_SERIES) throw new Refusal(`it already has ${MOST_SERIES} combinations of labels`);
      update = newSeries(metrics, type, name, Object.fromEntries(names.map((label, at) => [label, values[at]!])));
      series.set(key, update);
      return update;
    }

    function amountFor(batch: Batch, index: number): number {
      if (type === 'counter') return 1;
      const text = value.text(batch, index);
      const amount = text.trim() === '' ? NaN : Number(text);
      if (!Number.isFinite(amount)) throw new Refusal(`${JSON.stringify(text.slice(0, 100))} is not a number`);
      if (amount < 0 && type !== 'gauge') throw new Refusal(`${amount} is negative`);
      return amount;
    }

    return {
      process(batch) {
        for (let index = 0; index < batch.length; index++) {
          try {
            const amount = amountFor(batch, index);
            seriesFor(batch, index)(amount);
          } catch (error) {
            log.limited.error(`Failed to update the metric ${name}: ${describeError(error)}`);
          }
        }
        return [batch];
      },
    };
  },
});

function newSeries(metrics: Metrics, type: (typeof TYPES)[number], name: string, labels: Labels): Update {
  if (type === 'gauge') {
    const gauge = metrics.gauge(name, labels);
    return (value) => gauge.set(value);
  }
  if (type === 'timing') {
    const timer = metrics.timer(name, labels);
    return (value) => timer.record(value);
  }
  const counter = metrics.counter(name, labels);
  return (value) => counter.add(value);
}
