import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'smol-toml';
import { z } from 'zod';
import { bundle } from './bundle.ts';
import { type RunningWorker, startWorker, type WorkerOptions } from './worker.ts';

export const WRANGLER_TOML: string = fileURLToPath(new URL('../../wrangler.toml', import.meta.url));

/** The keys of wrangler.toml that the example uses. */
const Config = z.object({
  main: z.string(),
  compatibility_date: z.string(),
  compatibility_flags: z.array(z.string()).default([]),
  vars: z.record(z.string(), z.json()).default({}),
  assets: z.object({ directory: z.string() }).optional(),
  durable_objects: z.object({ bindings: z.array(z.object({ name: z.string(), class_name: z.string() })) }).optional(),
  d1_databases: z.array(z.object({ binding: z.string() })).default([]),
  migrations: z.array(z.object({ new_sqlite_classes: z.array(z.string()).default([]) })).default([]),
});

/** Reads a UTF-8 file and strips its byte order mark. */
export const readText = async (path: string): Promise<string> => new TextDecoder().decode(await readFile(path));

/**
 * Starts the Worker that a wrangler.toml describes, or the one of its `[env.<name>]`. `bindings` add to its `vars`.
 *
 * @example
 * const worker = await startConfiguredWorker({ env: 'playground', port: 8787 });
 */
export async function startConfiguredWorker({
  path = WRANGLER_TOML,
  env,
  ...options
}: { path?: string | undefined; env?: string } & WorkerOptions): Promise<RunningWorker> {
  const file = parse(await readText(path)) as { env?: Record<string, object> };
  if (env && !file.env?.[env]) throw new Error(`${path} has no [env.${env}].`);
  // As in wrangler, an environment inherits no bindings.
  const inherited = { ...file, vars: undefined, durable_objects: undefined, d1_databases: undefined };
  const { data: config, error } = Config.safeParse(env ? { ...inherited, ...file.env?.[env] } : file);
  if (error) throw new Error(`${path}: ${z.prettifyError(error)}`);

  const directory = dirname(path);
  const sqliteClasses = config.migrations.flatMap(({ new_sqlite_classes }) => new_sqlite_classes);
  const objects = (config.durable_objects?.bindings ?? []).map(({ name, class_name: className }) => [
    name,
    { className, useSQLite: sqliteClasses.includes(className) },
  ]);
  return startWorker(await bundle(resolve(directory, config.main)), {
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags,
    assets: config.assets && {
      directory: resolve(directory, config.assets.directory),
      routerConfig: { has_user_worker: true },
    },
    durableObjects: Object.fromEntries(objects),
    d1Databases: config.d1_databases.map(({ binding }) => binding),
    ...options,
    bindings: { ...config.vars, ...options.bindings },
  });
}
