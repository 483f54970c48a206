import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cp, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** The environment of a user's shell: Vitest's own settings would change how a framework builds. */
export const userEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(NODE_ENV|NODE_PATH|VITEST.*)$/.test(name))),
  NO_COLOR: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  WRANGLER_SEND_METRICS: 'false',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_update_notifier: 'false',
  npm_config_prefer_offline: 'true',
} as NodeJS.ProcessEnv;

/** The version of a package that is installed in `dir`. */
export const getInstalledVersion = (dir: string, name: string): string =>
  JSON.parse(readFileSync(join(dir, 'node_modules', name, 'package.json'), 'utf8')).version;

export interface Project {
  readonly dir: string;
  /** Runs a program in `dir`. Rejects with its stdout and stderr if the exit code is not 0. */
  run(program: string, args?: string[], env?: NodeJS.ProcessEnv): Promise<{ stdout: string; stderr: string }>;
  remove(): Promise<void>;
}

/** An empty ESM project in a temporary directory, where nothing resolves to the checkout's node_modules. */
export async function createEmptyProject(): Promise<Project> {
  const dir = await realpath(await mkdtemp(join(tmpdir(), 'toolroute-')));
  await writeFile(join(dir, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  return {
    dir,
    run: (program, args = [], env = {}) =>
      promisify(execFile)(program, args, { cwd: dir, env: { ...userEnv, ...env }, maxBuffer: 2 ** 26 }).catch(
        (error) => {
          error.message += error.stdout ?? '';
          throw error;
        },
      ),
    remove: () => rm(dir, { recursive: true, force: true }),
  };
}

/** Packs the existing dist/ into the project's directory, and returns the tarball's path. */
export async function packInto(project: Project): Promise<string> {
  // `prepare` would empty and rebuild dist while other tests read it.
  const { stdout } = await project.run('npm', ['pack', '--ignore-scripts', '--silent', ROOT]);
  return join(project.dir, stdout.trim());
}

/**
 * Installs the packed package outside the checkout, as a user would.
 *
 * `example` is a directory of the checkout to copy; the tarball replaces its `toolroute` dependency.
 * `dependencies` are further npm specifiers.
 *
 * @example
 * let project: Project;
 * beforeAll(async () => { project = await installPacked({ example: 'examples/nextjs' }); });
 * afterAll(() => project?.remove());
 */
export async function installPacked({
  example,
  dependencies = [],
}: {
  example?: string;
  dependencies?: string[];
} = {}): Promise<Project> {
  const project = await createEmptyProject();
  try {
    if (example) {
      const filter = (path: string): boolean => !['node_modules', '.next', '.wrangler'].includes(basename(path));
      await cp(resolve(ROOT, example), project.dir, { recursive: true, filter });
    }
    await project.run('npm', ['install', `toolroute@file:${await packInto(project)}`, ...dependencies]);
    return project;
  } catch (error) {
    await project.remove();
    throw error;
  }
}
