#!/usr/bin/env node
import { Console } from 'node:console';
import { EXIT } from './cli/command.js';
import { main } from './cli/main.js';

const { stdout, stderr } = process;

// The module's own console output must not mix with machine-readable output.
globalThis.console = new Console(stderr);
// Node warns when it loads a TypeScript module whose package.json has no `type`.
process.removeAllListeners('warning');
stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') stderr.write(`toolroute: ${error.message}\n`);
  process.off('exit', onEarlyExit).exit(EXIT.badInput);
});

// If the module exits, crashes or never finishes loading, its exit code must not be mistaken for a verdict.
function onEarlyExit(): void {
  stderr.write(
    "toolroute: The router's module ended the process. Export the router from a file that starts nothing.\n",
  );
  process.exitCode = EXIT.badInput;
}

process.on('exit', onEarlyExit);
const code = await main(process.argv.slice(2), process);

// The module may have left a connection or a timer open, so the process would not end by itself.
await Promise.all([stdout, stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))));
process.off('exit', onEarlyExit).exit(code);
