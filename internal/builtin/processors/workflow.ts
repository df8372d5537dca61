import { z } from 'zod';
import { after, inTurn } from '../../core/base/awaitable.ts';
import { asError, describeError } from '../../core/base/errors.ts';
import { mapInParallel } from '../../core/base/parallel.ts';
import type { ProcessorContext } from '../../core/component/context.ts';
import { define } from '../../core/component/define.ts';
import { Fault } from '../../core/message/fault.ts';
import type { Message } from '../../core/message/message.ts';
import { compareText, isArray, isObject, setField, type Value } from '../../core/message/value.ts';
import { Failure } from '../../languages/bloblang/failure.ts';
import { getPath, parsePath, setPath, type Path } from '../../languages/bloblang/paths.ts';
import { Branch, branchSettings, labelledBranches } from '../shared/branch.ts';

type Branches = ReadonlyMap<string, Branch>;
type Tiers = readonly (readonly string[])[];

/** One message on its way through the branches. */
interface Journey {
  message: Message;
  /** The record that it came with. */
  readonly previous: Value | undefined;
  readonly succeeded: string[];
  readonly skipped: string[];
  failed: Record<string, Value> | undefined;
  /** The failure of a branch whose server was away. */
  outage?: Error;
}

export default define({
  kind: 'processor',
  name: 'workflow',
  summary: 'Runs a set of branches in tiers, those of one tier at the same time.',
  details: `Without \`order\`, a branch runs after each one whose \`result_map\` sets something that its \`request_map\` reads.

Each document gets a record at \`meta_path\`, with the lists \`succeeded\` and \`skipped\`, the object \`failed\` and, under \`previous\`, any record that it came with. Branches that such a record has as succeeded or skipped are skipped. If it has a list \`apply\`, only those run. A failed branch flags the message only when its server was away, or there is no record to note it in.`,
  config: z.strictObject({
    meta_path: z
      .string()
      .default('meta.workflow')
      .describe('Where in the document to keep the record; empty for none.'),
    order: z
      .array(z.array(z.string()).min(1))
      .default([])
      .describe('The tiers, by the names of branches or of `branch` processors in `processor_resources`.'),
    branch_resources: z
      .array(z.string())
      .default([])
      .describe('Labels of `branch` processors in `processor_resources` to include.'),
    branches: z.record(z.string(), branchSettings).prefault({}).describe('The branches, by name.'),
  }),
  create({ meta_path, order, branch_resources, branches: written }, context) {
    const branches = new Map(Object.entries(written).map(([name, settings]) => [name, new Branch(settings, context)]));
    for (const label of branch_resources) {
      if (branches.has(label)) throw new Error(`"${label}" is the name of more than one branch`);
      branches.set(label, branchResource(label, context));
    }
    for (const name of order.flat()) if (!branches.has(name)) branches.set(name, branchResource(name, context));
    const tiers = order.length > 0 ? checkedOrder(order, branches) : tiersByDependency(branches);
    const recordPath = meta_path === '' ? undefined : parsePath(meta_path);

    function finish(journey: Journey): Message {
      const { message, failed, outage } = journey;
      if (outage) return context.flag(message, outage);
      try {
        const document = recordPath && setPath(message.value, recordPath, recordOf(journey));
        if (document !== undefined && !(document instanceof Failure)) return message.withValue(document);
      } catch (error) {
        return context.flag(message, error);
      }
      return failed
        ? context.flag(message, `workflow branches failed: [${Object.keys(failed).sort(compareText).join(' ')}]`)
        : message;
    }

    return {
      process(batch, signal, receipt) {
        const journeys = batch.map((message) => begin(message, recordPath));
        const ran = inTurn(tiers, (tier) => {
          const messages = journeys.map(({ message }) => message);
          const asked = mapInParallel(tier, Infinity, (name) =>
            branches.get(name)!.ask(messages, signal, receipt, (index) => isDone(name, journeys[index]!.previous)),
          );
          return after(asked, (answers) =>
            tier.forEach((name, at) => {
              const branch = branches.get(name)!;
              journeys.forEach((journey, index) =>
                advance(journey, name, () => branch.apply(answers[at]!, journey.message, index)),
              );
            }),
          );
        });
        return after(ran, () => [journeys.map(finish)]);
      },
    };
  },
});

function begin(message: Message, recordPath: Path | undefined): Journey {
  let previous: Value | undefined;
  try {
    previous = recordPath && getPath(message.value, recordPath);
  } catch {
    // A branch may yet make a document of it.
  }
  return { message, previous, succeeded: [], skipped: [], failed: undefined };
}

function isDone(name: string, record: Value | undefined): boolean {
  if (!isObject(record)) return false;
  const lists = (names: Value | undefined): boolean => isArray(names) && names.includes(name);
  return (isArray(record.apply) && !lists(record.apply)) || lists(record.succeeded) || lists(record.skipped);
}

function advance(journey: Journey, name: string, apply: () => Message | undefined): void {
  try {
    const changed = apply();
    (changed ? journey.succeeded : journey.skipped).push(name);
    journey.message = changed ?? journey.message;
  } catch (error) {
    setField((journey.failed ??= {}), name, describeError(error));
    const { cause } = asError(error);
    if (cause instanceof Fault && cause.isOutage) journey.outage ??= asError(error);
  }
}

function recordOf({ previous, succeeded, skipped, failed }: Journey): Value {
  const record: Record<string, Value> = {};
  if (succeeded.length > 0) record.succeeded = succeeded.sort(compareText);
  if (skipped.length > 0) record.skipped = skipped.sort(compareText);
  if (failed) record.failed = failed;
  if (previous !== undefined && previous !== null) record.previous = previous;
  return record;
}

function branchResource(label: string, context: ProcessorContext): Branch {
  context.resource('processor', label);
  const branch = labelledBranches(context).get(label);
  if (branch === undefined) throw new Error(`the resource "${label}" is not a branch processor`);
  return branch;
}

function checkedOrder(order: Tiers, branches: Branches): Tiers {
  const listed = order.flat();
  for (const name of branches.keys()) {
    if (!listed.includes(name)) throw new Error(`the branch "${name}" is missing from order`);
    if (listed.indexOf(name) !== listed.lastIndexOf(name)) throw new Error(`the branch "${name}" is in order twice`);
  }
  return order;
}

function tiersByDependency(branches: Branches): Tiers {
  function needs(reader: string, writer: string): boolean {
    const reads = branches.get(reader)!.requestMap?.targets().reads ?? [];
    const writes = branches.get(writer)!.resultMap?.targets().writes ?? [];
    return (
      reader !== writer &&
      writes.some((written) => reads.some((read) => written.every((key, depth) => key === read[depth])))
    );
  }
  const tiers: string[][] = [];
  for (let waiting = [...branches.keys()].sort(compareText); waiting.length > 0;) {
    const ready = waiting.filter((name) => !waiting.some((other) => needs(name, other)));
    if (ready.length === 0)
      throw new Error(`some of the branches ${waiting.join(', ')} need each other's results; give an order`);
    tiers.push(ready);
    waiting = waiting.filter((name) => !ready.includes(name));
  }
  return tiers;
}
