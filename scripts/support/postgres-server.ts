import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { globSync } from 'node:fs';
import { chown, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { type DatabaseServer, findFreePort, startProcess } from './server-process.ts';

/** Postgres and PgBouncer refuse to run as root, so root runs them as `nobody`. */
export const UNPRIVILEGED_USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

/** Starts a new, empty Postgres on a free loopback port. Its programs are on PATH, or where Debian puts them. */
export async function startPostgresServer(): Promise<DatabaseServer> {
  const port = await findFreePort();
  const directory = await mkdtemp(join(tmpdir(), 'toolroute-postgres-'));
  const removeDirectory = () => rm(directory, { recursive: true, force: true });
  const user = UNPRIVILEGED_USER;
  const PATH = [process.env.PATH, ...globSync('/usr/lib/postgresql/*/bin')].join(delimiter);
  const options = { ...user, cwd: directory, env: { PATH, LC_ALL: 'C' } };
  const args = ['-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', '', '-c', 'fsync=off'];
  const start = () => startProcess('postgres', args, 'ready to accept connections', options);

  try {
    const password = randomUUID();
    await writeFile(join(directory, 'password'), password);
    if (user) for (const path of [directory, join(directory, 'password')]) await chown(path, user.uid, user.gid);
    const settings = ['--username=postgres', '--pwfile=password', '--auth=password', '--encoding=UTF8', '--no-sync'];
    await promisify(execFile)('initdb', [...settings, 'data'], options);
    let server = await start();
    return {
      url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
      // SIGQUIT is Postgres's immediate shutdown, which also ends its child processes.
      async restart(whileDown) {
        await server.stop('SIGQUIT');
        await whileDown?.();
        server = await start();
      },
      close: () => server.stop('SIGQUIT').then(removeDirectory),
    };
  } catch (error) {
    await removeDirectory();
    throw error;
  }
}
