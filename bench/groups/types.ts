import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/paths.ts';
import { range } from '../support/shop.ts';
import { createCostReport, createCostRow, type Report } from '../support/table.ts';
import { MIN_ROUND_COUNT } from '../support/timing.ts';

const TOOL_COUNT = 200;
const MAX_RATIO = 1.5;
const FLAGS = '--noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node --extendedDiagnostics';

const getToolName = (index: number): string => `tool_${index}`;

/** The function that is given the rules, and which rules each tool has. */
interface Variant {
  readonly api: 'tool' | 'defineTool' | 'createRouterFromToolSet';
  readonly hasAllRules?: boolean;
}

/** A tool's `nextAllowed` and, if `hasAllRules`, six more rules that refer to the previous tool. */
function createRules(index: number, hasAllRules = false): string {
  const order = `nextAllowed: [${[1, 2].map((offset) => `'${getToolName((index + offset) % TOOL_COUNT)}'`)}],`;
  if (!hasAllRules) return order;
  const previous = (index + TOOL_COUNT - 1) % TOOL_COUNT;
  return `${order}
    serial: 'id${index}',
    requires: [{ tool: '${getToolName(previous)}', same: { id${index}: 'output.found${previous}' }, since: ['<user>'] }],
    limits: [{ max: 9, sum: 'count' }],
    checks: [(input, facts) => facts(seen).has(input.id${index}) || 'Look it up first.'],
    remember: (output, facts) => facts(seen).set(output.found${index}, output.count),
    cases: { many: { when: ({ count }) => count > 1, notAfter: ['${getToolName(previous)}.many'] } },`;
}

/** A module that declares the tools and passes them to the SDK. It compiles only if their types were inferred. */
function createSource({ api, hasAllRules }: Variant): string {
  const names = range(TOOL_COUNT, getToolName).join(', ');
  const declarations = range(TOOL_COUNT, (index) => {
    const fields = `description: 'Tool ${index}',
      inputSchema: z.object({ id${index}: z.string(), count: z.number() }),
      execute: async ({ id${index}, count }) => ({ found${index}: id${index}, count }),`;
    return api === 'defineTool'
      ? `const ${getToolName(index)} = defineTool({ name: '${getToolName(index)}', ${fields} ${createRules(index, hasAllRules)} });`
      : `const ${getToolName(index)} = tool({ ${fields} });`;
  });
  const rules = range(TOOL_COUNT, (index) => `${getToolName(index)}: { ${createRules(index, hasAllRules)} }`);
  const toolSets = {
    tool: `{ ${names} }`,
    defineTool: `createRouterFromTools([${names}]).tools`,
    createRouterFromToolSet: `createRouterFromToolSet({ ${names} }, { ${rules} }).tools`,
  };
  const setup = `import { createRouterFromToolSet, createRouterFromTools, defineFacts, defineTool } from 'toolroute';
    const seen = defineFacts<number>('seen');`;
  return `import { generateText, tool } from 'ai';
    import { z } from 'zod';
    ${api === 'tool' ? '' : setup}
    ${declarations.join('\n')}
    const tools = ${toolSets[api]};
    const [result] = (await generateText({ model: 'any', prompt: '', tools })).staticToolResults;
    if (result?.toolName === 'tool_1') {
      result.output.found1;
      // @ts-expect-error
      result.output.found2;
    }`;
}

/** The milliseconds of check time that the compiler reports. */
function measureCheckTime(directory: string, variant: Variant): number {
  writeFileSync(join(directory, 'tools.ts'), createSource(variant));
  const tsc = [join(ROOT, 'node_modules/typescript/bin/tsc'), ...FLAGS.split(' ')];
  const { stdout, status } = spawnSync(process.execPath, tsc, { cwd: directory, encoding: 'utf8' });
  if (status !== 0) throw new Error(`The tools did not compile:\n${stdout.slice(0, 2000)}`);
  return Number(/^Check time:\s+([\d.]+)s/m.exec(stdout)?.[1]) * 1000;
}

export async function measure(): Promise<Report> {
  // Inside the package, where `toolroute` resolves to dist/.
  mkdirSync(join(ROOT, '.scratch'), { recursive: true });
  using directory = mkdtempDisposableSync(join(ROOT, '.scratch', 'bench-'));
  const { path } = directory;
  writeFileSync(join(path, 'tsconfig.json'), '{}');
  const rounds = range(MIN_ROUND_COUNT, () => ({
    bare: measureCheckTime(path, { api: 'tool' }),
    order: measureCheckTime(path, { api: 'defineTool' }),
    allRules: measureCheckTime(path, { api: 'defineTool', hasAllRules: true }),
    setAllRules: measureCheckTime(path, { api: 'createRouterFromToolSet', hasAllRules: true }),
  }));
  const labels = [
    ['allRules', ''],
    ['order', ', order rules only'],
    ['setAllRules', ' in a tool set'],
  ] as const;
  const rows = labels.map(([variant, label]) =>
    createCostRow(`Type checking ${TOOL_COUNT} tools${label}`, rounds, [variant, 'bare'], '`tool()`', MAX_RATIO),
  );
  return createCostReport(rows, 0);
}
