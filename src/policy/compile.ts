import { createCounter } from '../rules/counter.js';
import type { Definition, Mode, RuleOptions } from '../rules/definition.js';
import { buildGraph, type Graph } from '../rules/graph.js';
import { KINDS } from '../rules/kinds.js';
import { isSatisfied } from '../rules/match.js';
import { type Rule, type RuleBody, type RuleTarget, type Tool, USER } from '../rules/rule.js';
import { throwError } from '../support/errors.js';
import { validateDefinitions, validateMode } from './validate.js';

/** A policy's definitions, validated and turned into rules. */
export interface CompiledPolicy {
  readonly tools: ReadonlyMap<string, Tool>;
  /** Every tool and case, and the user. */
  readonly targets: ReadonlyMap<string, RuleTarget>;
  readonly graph: Graph;
  /** The rules of every tool. */
  readonly rules: readonly Rule[];
  /** The mode of a rule that has none of its own. */
  readonly defaultMode: Mode;
  /** Whether any rule can stop a call. If none can, a store failure does not either. */
  readonly enforces: boolean;
  /** Whether any rule reads the text of user messages. */
  readonly readsUserText: boolean;
}

export function compilePolicy(definitions: readonly Definition[], defaultMode: Mode, reopen: boolean): CompiledPolicy {
  validateDefinitions(definitions);
  const tools = definitions.map(createTool);
  const targets = new Map<string, RuleTarget>();
  for (const target of [createTool({ name: USER }), ...tools].flatMap((tool) => tool.targets)) {
    if (targets.has(target.name)) throwError(`Duplicate tool name '${target.name}'.`);
    targets.set(target.name, target);
  }

  const graph = buildGraph(definitions, reopen);
  const defaultIds = new Set<string>();
  const keys = new Set<string>();
  for (const kind of KINDS) {
    for (const target of tools.flatMap((tool) => (kind.inCases ? tool.targets : tool.targets.slice(0, 1)))) {
      const path = `Tool '${target.name}'`;
      const addRule = (name: string, options: RuleOptions, body: RuleBody): Rule => {
        validateMode(options.mode, path);
        const id = options.id ?? claimUniqueName(`${target.name}.${name}`, defaultIds);
        const key = claimUniqueName(`${target.name} ${id}`, keys);
        // A shared rule blocks unless it has its own mode.
        const mode = options.mode ?? (body.shared ? 'block' : (target.definition.mode ?? target.tool.definition.mode));
        const hides = !body.shared && (mode ?? 'block') === 'block';
        return attachRule(target, body, { key, id, mode: mode ?? defaultMode, hint: options.hint }, hides);
      };
      const extendRule = ({ key, id, mode, hint }: Rule, other: RuleTarget, body: RuleBody): void => {
        attachRule(other, body, { key, id, mode, hint }, mode === 'block');
      };
      kind.build({ target, definition: target.definition, path, graph, targets, addRule, extendRule });
    }
  }
  if (!tools.some((tool) => canComeFirst(tool, graph))) {
    throwError('No tool can be called first. Give `entry: true` to a tool that requires nothing.');
  }

  const rules = tools.flatMap((tool) => tool.rules);
  return {
    tools: new Map(tools.map((tool) => [tool.name, tool])),
    targets,
    graph,
    rules,
    defaultMode,
    enforces: defaultMode !== 'warn' || rules.some(({ mode }) => mode !== 'warn'),
    readsUserText: !!targets.get(USER)?.reducers.size,
  };
}

function createTool(definition: Definition): Tool {
  const { name, cases = {}, remember } = definition;
  const reads = { input: new Map(), output: new Map() };
  const tool: Tool = { name, definition, targets: [], rules: [], reads, isDurable: !!remember };
  const addTarget = (targetName: string, fields: Partial<Definition>): void => {
    validateMode(fields.mode, `Tool '${targetName}'`);
    tool.targets.push({
      name: targetName,
      tool,
      definition: fields,
      counters: [createCounter(targetName)],
      isRestricted: false,
      reducers: new Map(),
    });
  };
  addTarget(name, definition);
  for (const [caseName, fields] of Object.entries(cases)) addTarget(`${name}.${caseName}`, fields);
  return tool;
}

function attachRule(
  { name, tool }: RuleTarget,
  body: RuleBody,
  identity: Pick<Rule, 'key' | 'id' | 'mode' | 'hint'>,
  hides: boolean,
): Rule {
  const rule = { ...body, ...identity, target: name, hides: hides && name === tool.name };
  tool.rules.push(rule);
  tool.isDurable ||= !!(body.evaluate ?? body.waitsFor);
  return rule;
}

/** Adds `name` to `used` and returns it, numbered from 2 if it is taken. */
function claimUniqueName(name: string, used: Set<string>): string {
  let unique = name;
  for (let suffix = 2; used.has(unique); suffix++) unique = `${name}.${suffix}`;
  used.add(unique);
  return unique;
}

const canComeFirst = ({ name, rules }: Tool, { next, entries }: Graph): boolean =>
  (!next.has(name) || entries.has(name)) &&
  rules.every(({ needs, hides }) => !needs || !hides || isSatisfied(needs, ({ target }) => target.name === USER));
