// `npm run dev [-- --port 3000]`: the example Worker and its playground, until interrupted.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseArgs, parseEnv } from 'node:util';
import { buildPlayground } from '../examples/worker/playground/build.ts';
import { readText, startConfiguredWorker, WRANGLER_TOML } from './support/wrangler.ts';

try {
  const { port, vars } = parseArgs({
    options: { port: { type: 'string', default: '8787' }, vars: { type: 'string' } },
  }).values;
  if (!/^\d+$/.test(port) || Number(port) > 65535) throw new Error(`--port takes 0 to 65535, not '${port}'.`);

  await buildPlayground();
  const varsFile = vars ?? join(dirname(WRANGLER_TOML), '.dev.vars');
  const { url } = await startConfiguredWorker({
    env: 'playground',
    port: Number(port),
    bindings: vars || existsSync(varsFile) ? (parseEnv(await readText(varsFile)) as Record<string, string>) : {},
    handleStructuredLogs: ({ message }) => console.log(message),
  });
  console.log(
    `The playground is at ${url}, and the agents at POST /chat/<id> and /support/<id>. Press Ctrl+C to stop.`,
  );
} catch (error) {
  console.error(`The playground could not start: ${(error as Error).message}`);
  process.exitCode = 1;
}
