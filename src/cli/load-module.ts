import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createJiti } from 'jiti';
import { type Fields, throwInputError } from '../history/input.js';
import { getErrorDetail } from '../support/errors.js';

/** Stubs of the modules that only a bundler or workerd resolves. No tool or handler runs, so they only have to load. */
const VIRTUAL_MODULES = {
  'server-only': {},
  'cloudflare:workers': {
    env: process.env,
    tracing: { enterSpan(): void {} },
    waitUntil(): void {},
    DurableObject: class {},
    RpcTarget: class {},
    WorkerEntrypoint: class {},
    WorkflowEntrypoint: class {},
  },
};

/** The directory of this copy's entry points, for a module outside any project that has ToolRoute. */
const OWN_COPY = { toolroute: dirname(fileURLToPath(import.meta.resolve('toolroute'))) };

/** Runs a TypeScript or JavaScript module of the user's, and returns its exports. */
export async function loadModule(module: string): Promise<Fields> {
  if (/\.(nd)?jsonl?(\.gz)?$/i.test(module)) throwInputError(`${module} looks like a log. Expected a module there.`);
  const path = resolve(module);
  const stats = statSync(path, { throwIfNoEntry: false }) ?? throwInputError(`${module}: no such file.`);
  if (stats.isDirectory()) throwInputError(`${module} is a directory. Expected a TypeScript or JavaScript file.`);
  try {
    // Node strips types itself, which saves loading Babel. jiti compiles only the modules that Node can't load.
    const options = { tryNative: true, tsconfigPaths: dirname(path), fsCache: false, virtualModules: VIRTUAL_MODULES };
    const hasCopy = createJiti(path, options).esmResolve('toolroute', { try: true });
    return Object(await createJiti(path, { ...options, alias: hasCopy ? {} : OWN_COPY }).import(path));
  } catch (error) {
    return throwInputError(`${module} failed to load: ${getErrorDetail(error)}`);
  }
}
