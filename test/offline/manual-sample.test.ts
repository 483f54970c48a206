import { readFileSync } from 'node:fs';
import { transformSync } from 'esbuild';
import * as vitest from 'vitest';
import * as core from '../../src/core.js';
import * as testing from '../../src/testing.js';

// The manual's sample is a test file, so running it registers its test here.
const page = readFileSync(new URL('../../docs/testing-and-cli.md', import.meta.url), 'utf8');
const sample = page.match(/^```ts\n(\/\/ policy\.test\.ts\n.*?)^```/ms)?.[1] ?? vitest.expect.unreachable();
const modules = { 'toolroute/core': core, 'toolroute/testing': testing, vitest };
new Function('require', transformSync(sample, { loader: 'ts', format: 'cjs' }).code)((name) => modules[name]);
