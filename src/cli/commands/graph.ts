import { type GraphFormat, printRouterGraph } from '../../graph/print.js';
import { type Command, EXIT, getOnlyArgument, parseArguments } from '../command.js';
import { EXPORT_HELP, loadRouter, MODULE_HELP, MODULE_OPTIONS } from '../load-router.js';

export const graph: Command = {
  summary: "Print a router's graph as text, Mermaid or DOT.",
  help: `Usage: toolroute graph <router module> [options]

Prints each tool with what may follow it and its other rules. In a diagram, a dashed arrow is from a prerequisite
or a provenance source.

${MODULE_HELP}

Options:
  --format <name>    text (the default), mermaid or dot.
  ${EXPORT_HELP}

Example:
  toolroute graph src/router.ts --format dot | dot -Tsvg > router.svg`,

  async run(args, io) {
    const { values, positionals } = parseArguments(args, { ...MODULE_OPTIONS, format: { type: 'string' } });
    const router = await loadRouter(getOnlyArgument(positionals), values.export);
    io.stdout.write(`${printRouterGraph(router, { format: values.format as GraphFormat | undefined })}\n`);
    return EXIT.clean;
  },
};
