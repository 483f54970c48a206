import { formatCount, formatNumber } from '../format.js';
import type { Proposal } from './propose.js';

/** Proposals as a TypeScript module. Names go only into literals, and comments hold only counts. */
export function printRules(proposals: readonly Proposal[], conversations: number): string {
  return [
    `// Proposed from ${formatCount(conversations, 'conversation')}: what the agent did, which may be more or less than it should do.`,
    '// Spread each into its tool: defineTool({ ...tools.search, ...rules.search })',
    'export const rules = {',
    ...indentLines(proposals.flatMap(printTool)),
    '} as const;',
  ].join('\n');
}

function printTool({ name, usage: { calls, first, last }, isEntry, next, requires }: Proposal): string[] {
  const successors = next.map(([tool, times]) => `${printLiteral(tool)}, // ${formatCount(times, 'time')}`);
  const conditions = requires.map(
    ({ condition, count: met }) =>
      `${printLiteral(condition)}, // met by ${formatNumber(met)} of ${formatCount(calls, 'call')}`,
  );
  return [
    `${printKey(name)}: { // ${formatCount(calls, 'call')}`,
    ...indentLines([
      `name: ${printLiteral(name)},`,
      ...(isEntry ? [`entry: true, // came first ${formatCount(first, 'time')}`] : []),
      ...(next.length
        ? printList('nextAllowed', successors)
        : [`nextAllowed: [], // came last ${formatCount(last, 'time')}`]),
      ...(requires.length ? printList('requires', conditions) : []),
    ]),
    '},',
  ];
}

const indentLines = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

const printList = (field: string, items: string[]): string[] => [`${field}: [`, ...indentLines(items), '],'];

/** A literal `__proto__` would set the object's prototype. */
const printKey = (name: string): string =>
  name === '__proto__' ? `[${printLiteral(name)}]` : /^[a-z_$][\w$]*$/i.test(name) ? name : printLiteral(name);

function printLiteral(value: string | object): string {
  if (typeof value === 'object') {
    const fields = Object.entries(value).map(([name, field]) => `${printKey(name)}: ${printLiteral(field)}`);
    return `{ ${fields.join(', ')} }`;
  }
  const escaped = value
    .replace(/['\\]/g, '\\$&')
    .replace(/[\p{C}\u2028\u2029]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
  return `'${escaped}'`;
}
