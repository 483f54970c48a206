import type { CompiledPolicy } from '../policy/compile.js';
import { toSingleLine } from '../reporting/violation.js';
import type { Tool } from '../rules/rule.js';
import { USER } from '../rules/rule.js';
import { getPolicyContext, type Policy } from '../runtime/policy.js';
import { throwError } from '../support/errors.js';
import { validateExactShape } from '../support/shape.js';
import {
  describeToolRules,
  getEdges,
  getNodeLabels,
  getOrderKind,
  getSortedSuccessors,
  getSortedTools,
  getUserEdges,
} from './diagram.js';

export type GraphFormat = 'text' | 'mermaid' | 'dot';

/** How a diagram language writes each piece. Tools have generated ids, so that no name is parsed as syntax. */
interface DiagramSyntax {
  circle(label: string): string;
  node(id: string, label: string[], orderKind: string | undefined): string;
  edge(from: string, to: string, isPrerequisite: boolean): string;
}

/** All that Mermaid could read as syntax, Markdown or HTML. It finds `direction LR` even inside quotes. */
const MERMAID_SYNTAX = /[^\p{L}\p{N} ',_.-]|(?<![\p{L}\p{N}])[_.-]|[_.-](?![\p{L}\p{N}])|(?<=^|direction) /gu;

const MERMAID: DiagramSyntax = {
  circle: (label) => `${label}((${label}))`,
  node(id, label, orderKind) {
    const text = label
      .map((line) => line.replace(MERMAID_SYNTAX, (character) => `#${character.codePointAt(0)};`))
      .join('<br>');
    return orderKind === 'terminal' ? `${id}[["${text}"]]` : orderKind ? `${id}("${text}")` : `${id}["${text}"]`;
  },
  edge: (from, to, isPrerequisite) => `${from} ${isPrerequisite ? '-.->' : '-->'} ${to}`,
};

const DOT: DiagramSyntax = {
  circle: (label) => `${label} [shape=circle]`,
  node(id, label, orderKind) {
    const text = label.map((line) => line.replace(/["\\]/g, '\\$&').replaceAll('&', '&amp;')).join('\\n');
    return `${id} [label="${text}", shape=box${orderKind === 'terminal' ? ', peripheries=2' : orderKind ? ', style=rounded' : ''}]`;
  },
  edge: (from, to, isPrerequisite) => `${from} -> ${to}${isPrerequisite ? ' [style=dashed]' : ''}`,
};

/**
 * A router's graph as sorted plain text with a line for each tool, as a Mermaid flowchart or as Graphviz DOT.
 *
 * @example
 * printRouterGraph(router); // 'commit -> (terminal)\nreview -> commit\nsearch -> review'
 * printRouterGraph(router, { format: 'mermaid' });
 */
export function printRouterGraph(router: Policy, options: { readonly format?: GraphFormat | undefined } = {}): string {
  const { policy } = getPolicyContext(router);
  validateExactShape(options, { 'format?': 'string' }, 'Graph options');
  const { format = 'text' } = options;
  if (format === 'text')
    return getSortedTools(policy)
      .map((tool) => formatTextLine(policy, tool))
      .join('\n');
  if (format === 'mermaid') return `flowchart LR\n  ${formatStatements(policy, MERMAID)}`;
  if (format === 'dot') return `digraph {\n  rankdir=LR\n  ${formatStatements(policy, DOT)}\n}`;
  return throwError(`Unknown graph format '${format}'. Use text, mermaid or dot.`);
}

function formatTextLine(policy: CompiledPolicy, tool: Tool): string {
  const orderKind = getOrderKind(tool);
  const rules = describeToolRules(tool, policy.defaultMode).join('; ');
  const next = orderKind ? `(${orderKind})` : getSortedSuccessors(tool).join(', ');
  return toSingleLine(`${tool.name} -> ${next}${rules && `  [${rules}]`}`);
}

/** The sources of edges that are not tools. */
const PSEUDO_NODES = new Map([
  [null, 'start'],
  [USER, 'user'],
]);

function formatStatements(policy: CompiledPolicy, syntax: DiagramSyntax): string {
  const tools = getSortedTools(policy);
  const edges = [...getEdges(policy), ...getUserEdges(policy)];
  const ids = new Map([...PSEUDO_NODES, ...tools.map(({ name }, index) => [name, `t${index}`] as const)]);
  const getNodeId = (name: string | null): string => ids.get(name) as string;
  const getLabel = (tool: Tool): string[] => [toSingleLine(tool.name), ...getNodeLabels(tool, policy.defaultMode)];
  return [
    ...[...PSEUDO_NODES].flatMap(([name, label]) =>
      edges.some(({ from }) => from === name) ? syntax.circle(label) : [],
    ),
    ...tools.map((tool) => syntax.node(getNodeId(tool.name), getLabel(tool), getOrderKind(tool))),
    ...new Set(edges.map(({ from, to, condition }) => syntax.edge(getNodeId(from), getNodeId(to), !!condition))),
  ].join('\n  ');
}
