import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

const project = process.env.SDK_PROJECT;
if (!project) throw new Error('SDK_PROJECT must name a directory in which `ai` is installed.');

/** The suites of test/sdk, with `ai` resolved to the copy that is installed in another directory. */
export default defineConfig({
  plugins: [
    {
      name: 'other-sdk',
      enforce: 'pre',
      resolveId(id) {
        return /^ai($|\/)/.test(id) ? this.resolve(id, join(project, 'package.json')) : null;
      },
    },
  ],
  test: {
    // The module cache would reuse one release's resolved imports for the next release.
    fsModuleCache: false,
    setupFiles: ['scripts/compat/check-sdk.ts'],
    include: ['test/sdk/**/*.test.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
