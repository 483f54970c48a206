import { chmod, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { LoopbackServer } from './json-server.ts';
import { UNPRIVILEGED_USER } from './postgres-server.ts';
import { findFreePort, startProcess } from './server-process.ts';

/** Starts PgBouncer in transaction mode on a free loopback port, in front of the Postgres at `postgresUrl`. */
export async function startPgBouncer(postgresUrl: string): Promise<LoopbackServer> {
  const url = new URL(postgresUrl);
  const port = await findFreePort();
  const directory = await mkdtemp(join(tmpdir(), 'toolroute-pgbouncer-'));
  const configuration = `[databases]
postgres = host=${url.hostname} port=${url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = plain
auth_file = users.txt
pool_mode = transaction
default_pool_size = 5
server_login_retry = 1
log_connections = 0
log_disconnections = 0
`;
  await writeFile(join(directory, 'pgbouncer.ini'), configuration);
  await writeFile(join(directory, 'users.txt'), `"${url.username}" "${url.password}"\n`);
  await chmod(directory, 0o755);
  // Debian installs it in /usr/sbin, which only root has on PATH.
  const env = { PATH: [process.env.PATH, '/usr/sbin'].join(delimiter) };
  const server = await startProcess('pgbouncer', ['pgbouncer.ini'], 'process up', {
    ...UNPRIVILEGED_USER,
    cwd: directory,
    env,
  });
  url.port = port;
  return {
    url: url.href,
    async close() {
      await server.stop('SIGKILL');
      await rm(directory, { recursive: true, force: true });
    },
  };
}
