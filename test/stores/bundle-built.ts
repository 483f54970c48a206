import { fileURLToPath } from 'node:url';
import { bundle } from '../../scripts/support/bundle.js';

const built = {
  name: 'built',
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/src\/index\.js$/ }, () => ({
      path: fileURLToPath(new URL('../../dist/index.js', import.meta.url)),
    })),
};

/** Bundles a test's server, with the built package in place of the source that test/support imports. */
export const bundleBuilt = (entry: URL, options = {}) => bundle(fileURLToPath(entry), { plugins: [built], ...options });
