import { defineConfig } from 'vitest/config';

const testTimeout = 60_000;

/** The suites of test/sdk again, with `ai` resolved to an older major. */
const createSdkProject = (alias: string) => ({
  resolve: { alias: [{ find: /^ai(?=$|\/)/, replacement: alias }] },
  test: { name: alias, include: ['test/sdk/**/*.test.ts'], testTimeout },
});

export default defineConfig({
  test: {
    // The module cache can reuse one SDK version's resolved imports for another.
    fsModuleCache: false,
    maxWorkers: '100%',
    projects: [
      { test: { name: 'main', include: ['test/**/*.test.ts'], testTimeout, hookTimeout: testTimeout } },
      createSdkProject('ai-6'),
      createSdkProject('ai-5'),
      { test: { name: 'workers', include: ['workers-test/**/*.test.ts'], testTimeout, hookTimeout: testTimeout } },
    ],
  },
});
