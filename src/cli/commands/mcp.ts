import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable, Writable } from 'node:stream';
import { throwInputError } from '../../history/input.js';
import { toSingleLine } from '../../reporting/violation.js';
import { getErrorDetail } from '../../support/errors.js';
import { type Command, getOnlyArgument, parseArguments } from '../command.js';
import { EXPORT_HELP, loadRouterModule, MODULE_HELP, MODULE_OPTIONS } from '../load-router.js';
import { readLines } from '../proxy/read-lines.js';
import { GRACE_MS, Relay } from '../proxy/relay.js';
import { createRunFactory } from '../proxy/run-factory.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export const mcp: Command = {
  summary: 'Put a policy before an MCP server that speaks stdio.',
  help: `Usage: toolroute mcp <policy module> [options] -- <command> [arguments]

Starts the server and relays its messages, but for a call that the policy refuses: the client gets that as a result
with isError. The rules are checked against the server's tools. A rule that says \`ask\` blocks. Violations go to
standard error.

The module may also export the run's options: store, sharedStore, runId, keys and facts. Without a store, one process
is one run. With one, runId is by default derived from the server's command.

${MODULE_HELP}

Options:
  ${EXPORT_HELP}

Exit code: the server's, or 2 if the module is bad or the server does not start.

Example:
  toolroute mcp policy.ts -- npx @modelcontextprotocol/server-filesystem ./notes`,

  async run(args, { stdin, stdout, stderr }) {
    const split = args.indexOf('--');
    const [command, ...rest] = split < 0 ? [] : args.slice(split + 1);
    if (!command) throwInputError("Name the server's command after --. See --help.");
    const { values, positionals } = parseArguments(args.slice(0, split), MODULE_OPTIONS);

    // What the module writes, as it loads or in a rule, must not get into the protocol.
    const { write } = stdout;
    const send = write.bind(stdout);
    stdout.write = stderr.write.bind(stderr);
    try {
      const { policy, exports } = await loadRouterModule(getOnlyArgument(positionals), values.export);
      const log = (line: string): unknown => stderr.write(`toolroute mcp: ${toSingleLine(line)}\n`);
      const relay = new Relay(await createRunFactory(policy, exports, [command, ...rest]), {
        sendToClient: (line) => send(`${line}\n`) || pauseUntilDrained(server.stdout, stdout),
        sendToServer: (line) => server.stdin.write(`${line}\n`) || pauseUntilDrained(stdin, server.stdin),
        log,
      });
      const server = spawn(command, rest, { stdio: ['pipe', 'pipe', 'inherit'] });
      await once(server, 'spawn').catch((error) =>
        throwInputError(`The server did not start: ${getErrorDetail(error)}`),
      );
      // The `close` event handles the server's exit.
      server.stdin.on('error', () => {});
      for (const signal of SIGNALS) process.on(signal, () => server.kill(signal));
      process.on('exit', () => server.kill());

      const stop = (error: unknown): void => {
        log(getErrorDetail(error));
        relay.failRequests(getErrorDetail(error));
        server.kill();
      };
      readLines(
        server.stdout.on('error', stop),
        (line) => relay.handleServerLine(line),
        (line) => relay.handleOversizeLine('server', line),
      );
      readLines(
        stdin.on('error', stop),
        (line) => relay.handleClientLine(line),
        (line) => relay.handleOversizeLine('client', line),
      );
      stdin.on('end', () => relay.flush().then(() => server.stdin.end()));

      // A process that the server started may keep its output open.
      server.on('exit', () => setTimeout(() => server.stdout.destroy(), GRACE_MS));
      const [code, signal] = await once(server, 'close');
      const reason = `The server ended with ${signal ?? `exit code ${code}`}.`;
      if (!stdin.readableEnded && !server.killed) log(reason);
      // A call that arrived now would wait for a server that has exited.
      stdin.removeAllListeners('data');
      relay.failRequests(reason);
      await relay.flush();
      return code ?? 128 + constants.signals[signal as NodeJS.Signals];
    } finally {
      stdout.write = write;
    }
  },
};

/** Applies the backpressure of `to` to `from`. */
function pauseUntilDrained(from: Readable, to: Writable): void {
  if (!from.isPaused()) to.once('drain', () => from.resume());
  from.pause();
}
