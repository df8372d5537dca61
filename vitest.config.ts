import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';

function project(name: string, testTimeout: number): TestProjectInlineConfiguration {
  return {
    test: {
      name,
      maxConcurrency: process.env.TIFFIN_REAL_TIME ? 16 : 8,
      include: [`test/${name}/**/*.test.ts`],
      testTimeout,
      hookTimeout: testTimeout,
      isolate: false,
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
      project('faults', process.env.TIFFIN_REAL_TIME ? 1_800_000 : 180_000),
    ],
  },
});
