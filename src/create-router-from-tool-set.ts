import { defineTool } from './define-tool.js';
import { RULE_FIELDS } from './policy/validate.js';
import { createRouterFromTools, type Router } from './router.js';
import type { PolicyOptions } from './runtime/policy.js';
import { throwError } from './support/errors.js';
import { validateShape } from './support/shape.js';
import type { ToolRecord, ToolSetDefs, ToolSetRules, ToSdkToolSet } from './types/tool-set-types.js';
import type { ToolRouteDef } from './types/tool-types.js';

/**
 * Builds a router from a record of AI SDK tools, and rules for some of its keys. The other tools have no rules.
 *
 * @example
 * const router = createRouterFromToolSet(tools, { commit: { requires: ['runTests'] } }, { strictMode: true });
 */
export function createRouterFromToolSet<TOOLS extends ToolRecord, const RULES>(
  tools: TOOLS,
  rules: ToolSetRules<ToSdkToolSet<TOOLS>, RULES>,
  options?: PolicyOptions,
): Router<ToolSetDefs<TOOLS, RULES>[], ToSdkToolSet<TOOLS>>;
export function createRouterFromToolSet(tools: ToolRecord, rules: unknown, options?: PolicyOptions): object {
  validateShape(tools, 'object', 'createRouterFromToolSet: tools');
  validateShape(rules, 'object', 'createRouterFromToolSet: rules');
  const toolsByName = new Map(Object.entries(tools));
  const rulesByName = new Map(Object.entries(rules as Record<string, object | undefined>));
  for (const name of rulesByName.keys()) {
    if (toolsByName.has(name)) continue;
    throwError(
      `The tool set has no tool '${name}', but rules.${name} is set. It has: ${[...toolsByName.keys()].join(', ')}.`,
    );
  }
  const definitions = [...toolsByName].map(([name, tool]) => createDefinition(name, tool, rulesByName.get(name)));
  return createRouterFromTools(definitions, options);
}

function createDefinition(name: string, tool: object, rules: object = {}): ToolRouteDef {
  validateShape(tool, 'object', `createRouterFromToolSet: tools.${name}`);
  validateShape(rules, 'object', `createRouterFromToolSet: rules.${name}`);
  const validFields = RULE_FIELDS.filter((field) => field !== 'name');
  for (const field in rules) {
    if (!validFields.includes(field))
      throwError(`rules.${name}.${field} is not a rule. Expected one of: ${validFields.join(', ')}.`);
  }
  return defineTool(Object.assign(copyFields(tool), rules, { name }) as never);
}

/** Unlike a spread, copies non-enumerable and inherited fields too, and binds methods, which may use private fields. */
function copyFields(tool: object): object {
  const copy = {};
  for (let source = tool; source && source !== Object.prototype; source = Object.getPrototypeOf(source)) {
    for (const key of Reflect.ownKeys(source)) {
      if (key === 'constructor') continue;
      const field: unknown = Reflect.get(tool, key);
      // A schema may be a function, and so is a durable workflow's step. Binding would drop their properties.
      const isMethod = typeof field === 'function' && !('~standard' in field || 'stepId' in field);
      const enumerable = Object.prototype.propertyIsEnumerable.call(tool, key);
      Object.defineProperty(copy, key, { value: isMethod ? field.bind(tool) : field, enumerable, writable: true });
    }
  }
  return copy;
}
