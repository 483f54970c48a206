import { type Fields, throwInputError } from '../history/input.js';
import { isPolicy, type Policy } from '../runtime/policy.js';
import { getErrorDetail } from '../support/errors.js';
import { loadModule } from './load-module.js';

export const MODULE_OPTIONS = { export: { type: 'string' } } as const;

export const MODULE_HELP = `The router module is your TypeScript or JavaScript file that exports the router or policy. It is run, and no tool is
called. If each request builds its own router, name the function that does with --export.`;

export const EXPORT_HELP = '--export <name>    The router to use, or a function that builds it when called with {}.';

export const GIVEN_OPTIONS = { given: { type: 'string', multiple: true } } as const;

export const GIVEN_HELP =
  "--given <table>    A table of facts that your server writes, with the run's facts option. It may be repeated.";

/** Runs the user's module, and returns its exports and the router or policy that `name` selects. */
export async function loadRouterModule(
  module: string | undefined,
  name: string | undefined,
): Promise<{ policy: Policy; exports: Fields }> {
  if (module === undefined) throwInputError('Name the module that exports your router. See --help.');
  const loaded = await loadModule(module);
  const exports: Fields = isPolicy(loaded) ? { default: loaded } : loaded;
  return { policy: await selectRouter(exports, module, name), exports };
}

export const loadRouter = async (module: string | undefined, name: string | undefined): Promise<Policy> =>
  (await loadRouterModule(module, name)).policy;

async function selectRouter(exports: Fields, module: string, name: string | undefined): Promise<Policy> {
  const chosen = name === undefined ? undefined : exports[name];
  if (typeof chosen === 'function') return callRouterFactory(chosen as RouterFactory, `${name} in ${module}`);

  const found = Object.entries(exports).filter(([, value]) => isPolicy(value));
  const names = found.map(([key]) => key).join(', ');
  const routers = new Set(found.filter(([key]) => name === undefined || key === name).map(([, router]) => router));
  if (!found.length) {
    throwInputError(
      `${module} exports no router. Export what createRouterFromTools or createPolicy returns, or name a function that returns it with --export.`,
    );
  }
  if (!routers.size) throwInputError(`${module} exports no router as '${name}'. It has: ${names}.`);
  if (routers.size > 1) throwInputError(`${module} exports several routers: ${names}. Choose one with --export.`);
  return [...routers][0] as Policy;
}

type RouterFactory = (request: object) => unknown;

/** The argument of such a function is for the tools' bodies, which never run here. */
async function callRouterFactory(factory: RouterFactory, location: string): Promise<Policy> {
  let built: unknown;
  try {
    built = await factory({});
  } catch (error) {
    throwInputError(
      `${location} failed when called with {}: ${getErrorDetail(error)}. Export a router that is built with stubs for what it needs.`,
    );
  }
  return isPolicy(built) ? built : throwInputError(`${location} did not return a router.`);
}
