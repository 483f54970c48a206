import type { Definition, Mode } from '../rules/definition.js';
import { KINDS } from '../rules/kinds.js';
import type { RuleKind } from '../rules/rule.js';
import { throwError } from '../support/errors.js';
import { type Shape, validateExactShape, validateShape } from '../support/shape.js';

/** From the strictest. */
export const MODES: readonly Mode[] = ['block', 'ask', 'warn'];

const mergeFields = (kinds: readonly RuleKind[]): Record<string, Shape> =>
  Object.assign({ 'succeeded?': 'function', 'mode?': 'string' }, ...kinds.map(({ fields }) => fields));

const CASE = { when: 'function', ...mergeFields(KINDS.filter(({ inCases }) => inCases)) };

const TOOL = {
  name: 'string',
  ...mergeFields(KINDS),
  'retryable?': 'boolean or function',
  'remember?': 'function',
  'cases?': 'object',
};

export const RULE_FIELDS: readonly string[] = Object.keys(TOOL).map((field) => field.replace('?', ''));

const normalizeFieldName = (field: string): string => field.toLowerCase().replace(/_|s$/g, '');
const FIELDS_BY_NORMALIZED_NAME = new Map(RULE_FIELDS.map((field) => [normalizeFieldName(field), field]));

export function validateDefinitions(definitions: readonly Definition[]): void {
  validateShape(definitions, [{ 'name?': 'string' }], 'tools');
  if (!definitions.length) throwError('A router needs at least one tool.');
  definitions.forEach(validateDefinition);
}

function validateDefinition(definition: Definition, index: number): void {
  const path = `Tool '${definition.name}'`;
  if (!definition.name) {
    throwError(`A tool needs a name, and tools.${index}.name is missing. Use defineTool({ ...tool, name }).`);
  }
  validateShape(definition, TOOL, path);
  // Unknown fields belong to the host, but a misspelt name would be a rule that is silently off.
  for (const field in definition) {
    const intended = FIELDS_BY_NORMALIZED_NAME.get(normalizeFieldName(field)) ?? field;
    if (intended !== field) throwError(`${path} has the field ${field}. Did you mean ${intended}?`);
  }
  for (const [name, rules] of Object.entries(definition.cases ?? {})) {
    validateExactShape(rules, CASE, `${path}.cases.${name}`);
  }
}

export function validateMode(mode: Mode | undefined, path: string): void {
  if (mode !== undefined && !MODES.includes(mode)) throwError(`${path}, mode: expected ${MODES.join(', ')}.`);
}
