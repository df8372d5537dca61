/**
 * Where a config may read error flags. Whether a failure is handled is decided for each message, by whether its flag
 * was read. This only says where the last chance of that is past. When unsure, it says that a reader may still come.
 */
import type { Config } from '../config/load.ts';

const SECTIONS = ['input', 'buffer', 'pipeline', 'output'];
const OTHERS = '*';
const PARTS: Readonly<Record<string, readonly string[]>> = {
  input: [OTHERS, 'batching', 'policy', 'processors'],
  buffer: ['pre_processors', OTHERS],
  output: ['processors', 'batching', OTHERS],
};

export class FlagReaders {
  private readonly paths: string[];
  /** Processors that look at the flags of their own children's results only. */
  private readonly supervisors: string[];
  private readonly hasReadingResources: boolean;

  /** `parent` is that of the config whose resources this one may use. `isShared` says that this is such a config. */
  constructor(
    { components, fields }: Config,
    parent?: FlagReaders,
    private readonly isShared: boolean = false,
  ) {
    const reading = (which: string): string[] =>
      components.filter(({ definition }) => definition.readsFlags === which).map(({ path }) => path);
    this.paths = [...reading('given'), ...fields.filter(({ compiled }) => compiled.readsFlag).map(({ path }) => path)];
    this.supervisors = reading("children's");
    this.hasReadingResources = this.paths.some(isInResource) || Boolean(parent?.hasReadingResources);
  }

  /** The component at `path` uses a resource, and so may do whatever one does. */
  usesResource(path: string): void {
    if (this.hasReadingResources) this.paths.push(path);
  }

  within(path: string): boolean {
    return this.paths.some((reader) => isWithin(reader, path));
  }

  after(path: string): boolean {
    if (isInResource(path)) return this.isShared || this.paths.length + this.supervisors.length > 0;
    return (
      this.supervisors.some((supervisor) => supervisor !== path && isWithin(path, supervisor)) ||
      this.paths.some((reader) => !isInResource(reader) && !isWithin(reader, path) && !comesBefore(reader, path))
    );
  }
}

function isWithin(inner: string, outer: string): boolean {
  return `${inner}.`.startsWith(`${outer}.`);
}

function isInResource(path: string): boolean {
  return !SECTIONS.includes(path.split('.')[1]!);
}

/** By the order of the sections, of the items of one list, or of the parts of one input, buffer or output. */
function comesBefore(path: string, other: string): boolean {
  const [steps, others] = [path.split('.'), other.split('.')];
  const fork = steps.findIndex((step, depth) => step !== others[depth]);
  const [step, otherStep] = [steps[fork], others[fork]];
  if (step === undefined || otherStep === undefined) return false;
  if (/^\d+$/.test(step)) return Number(step) < Number(otherStep);
  if (steps.slice(0, fork).some((above) => above.endsWith('processors'))) return false;
  const order = fork === 1 ? SECTIONS : (PARTS[steps[1]!] ?? []);
  const rank = (part: string): number => order.indexOf(order.includes(part) ? part : OTHERS);
  return rank(step) < rank(otherStep);
}
