/** Vitest's `onTestFinished` cannot tell which of several concurrent tests calls it. This one can. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { onTestFinished as onCurrentTestFinished, test, type TestContext } from 'vitest';

const running = new AsyncLocalStorage<TestContext>();

export const onTestFinished = (cleanUp: () => unknown) =>
  (running.getStore()?.onTestFinished ?? onCurrentTestFinished)(async () => {
    await cleanUp();
  });

/** For tests that mostly wait. */
export const concurrentTest = (name: string, body: () => Promise<unknown>) =>
  test.concurrent(name, (context) => running.run(context, body));
