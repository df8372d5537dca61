import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';

function project(name: string, testTimeout: number, more: object = {}): TestProjectInlineConfiguration {
  return {
    test: {
      name,
      maxConcurrency: 8,
      include: [`test/${name}/**/*.test.ts`],
      testTimeout,
      hookTimeout: testTimeout,
      isolate: false,
      ...more,
    },
  };
}

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    maxWorkers: 3,
    projects: [
      project('unit', 60_000),
      project('e2e', 60_000),
      project('crash', 180_000),
      project('integration', 180_000),
      process.env.TIFFIN_REAL_TIME
        ? project('faults', 1_800_000, { maxConcurrency: 16 })
        : // To timers that run fast, a second without the CPU looks like a silent link.
          project('faults', 180_000, { maxConcurrency: 3, retry: 1 }),
    ],
  },
});
