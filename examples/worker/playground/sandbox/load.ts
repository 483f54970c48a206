import { parse } from 'acorn';
import { transform } from 'sucrase';
import { z } from 'zod';
import type { Policy } from '../../../../src/core.ts';
import { lint } from '../../../../src/offline/lint.ts';
import { RULE_FIELDS } from '../../../../src/policy/validate.ts';
import type { Tool } from '../../../../src/rules/rule.ts';
import { getPolicyContext, isPolicy } from '../../../../src/runtime/policy.ts';
import type { CodeError, GraphLayout } from '../protocol.ts';
import { CallPreset } from '../session.ts';
import { layoutGraph } from './layout.ts';
import { createRequire } from './modules.ts';
import { createSamplePresets } from './samples.ts';

const SOURCE_URL = 'visitor-policy.ts';
const HOST_FIELDS = ['description', 'inputSchema', 'outputSchema', 'execute'];

/** The visitor's module, and what is derived from it alone. */
export interface Program {
  readonly policy: Policy;
  readonly tools: ReadonlyMap<string, Tool>;
  /** The run option `keys`, with one value for each name in a `per`. */
  readonly keys: Record<string, string>;
  readonly presets: CallPreset[];
  readonly graph: GraphLayout;
  readonly lintFindings: string[];
}

/** Evaluates `code`, and uses the policy that it exports or else the last one that it creates. */
export async function loadProgram(code: string): Promise<Program> {
  const created: Policy[] = [];
  const exports = await evaluateModule(
    code,
    createRequire((policy) => created.push(policy)),
  );
  const policy = Object.values(exports).find(isPolicy) ?? created.at(-1);
  if (!policy) throw new Error('Export a policy or a router: export const policy = createPolicy([...]);');

  const compiled = getPolicyContext(policy).policy;
  const { tools, rules } = compiled;
  tools.forEach(validateFields);
  const listed = Map.groupBy(parsePresets(exports.calls ?? [], tools), ({ tool }) => tool);
  return {
    policy,
    tools,
    keys: Object.fromEntries(rules.flatMap(({ shared }) => shared?.per ?? []).map((name) => [name, 'visitor'])),
    presets: [...tools.values()].flatMap((tool) => listed.get(tool.name) ?? createSamplePresets(tool)),
    graph: layoutGraph(compiled),
    lintFindings: lint(compiled).map(({ problem, fix }) => `${problem} ${fix}`),
  };
}

async function evaluateModule(code: string, require: unknown): Promise<Record<string, unknown>> {
  const script = transform(code, { transforms: ['typescript', 'imports'], disableESTransforms: true }).code;
  // Sucrase accepts some syntax errors, such as a duplicate declaration, and `eval` reports them with no line.
  parse(script, { ecmaVersion: 'latest', allowAwaitOutsideFunction: true });
  defineBodyStubs(script);
  const exports = {};
  // biome-ignore lint/security/noGlobalEval: the sandbox exists to run the visitor's code.
  await globalThis.eval(`async (exports, require) => {${script}\n}\n//# sourceURL=${SOURCE_URL}`)(exports, require);
  return exports;
}

/** A sample may have `execute: findOrder` and not define it. Each stub is a global, so a declaration shadows it. */
function defineBodyStubs(script: string): void {
  for (const [, name = ''] of script.matchAll(/\bexecute:\s*([\w$]+)\s*[,}]/g)) {
    Object(globalThis)[name] ??= () => `${name} is not defined, so a stub ran`;
  }
}

/** In a project the compiler rejects an unknown field. The playground has no compiler. */
function validateFields({ name, definition }: Tool): void {
  const field = Object.keys(definition).find((key) => !RULE_FIELDS.includes(key) && !HOST_FIELDS.includes(key));
  if (!field) return;
  throw new Error(`Tool '${name}' has the unknown field '${field}'. Known: the rules, ${HOST_FIELDS.join(', ')}.`);
}

function parsePresets(calls: unknown, tools: Program['tools']): CallPreset[] {
  const { data: presets, error } = z.array(CallPreset).safeParse(calls);
  if (error) {
    const path = ['calls', ...(error.issues[0]?.path ?? [])].join('.');
    throw new Error(`${path} is wrong: expected a list of { tool, input?, output?, label? }, in plain JSON.`);
  }
  const unknown = presets.find(({ tool }) => !tools.has(tool));
  if (unknown) throw new Error(`calls has the tool '${unknown.tool}', which the policy does not.`);
  return presets;
}

/** Takes `line` from the parser, or from the innermost stack frame in the visitor's code. */
export function toCodeError(error: unknown): CodeError {
  const { message = String(error), loc, stack } = Object(error);
  const stackLine = `${stack}`.match(`${SOURCE_URL}:(\\d+)`)?.[1];
  return {
    message: `${message}`.replace(/^\[ToolRoute] | \(\d+:\d+\)$/g, ''),
    line: loc?.line ?? (Number(stackLine) || undefined),
  };
}
