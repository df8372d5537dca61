import { createRequire } from 'node:module';
import { Worker, type WorkerOptions } from 'node:worker_threads';

const load = createRequire(import.meta.url);

/** Loads a package on first use, for callers that cannot wait for `import()`. */
export function lazyPackage<T>(name: string): () => T {
  let loaded: T | undefined;
  return () => (loaded ??= load(name) as T);
}

/** Starts `NAME.worker.ts`, from wherever it is under internal/. The build makes each such file an entry point. */
export function startWorker(name: string, options?: WorkerOptions): Worker {
  return new Worker(load.resolve(`#workers/${name}`), options);
}
