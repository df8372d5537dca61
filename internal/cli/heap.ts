import { setFlagsFromString } from 'node:v8';

/** Call it once the stores' threads have started: after a flag has changed, V8 turns down Node's cached bytecode. */
export function tuneHeap(): void {
  // Little lives long here, so collecting sooner costs next to nothing. Left alone, V8 lets the heap grow fourfold first.
  setFlagsFromString('--heap-growing-percent=50');
  // Rows that wait for one slow sync would make V8 put all later rows in its old generation, at twice the cost.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // The memory that the optimizer needs grows with what it inlines, and the allocator never gives it back.
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=460');
}
