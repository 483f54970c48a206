import * as fc from 'fast-check';
import { nonEmptySet, oneOf, optional, record } from './arbitraries.js';
import type { Features } from './host.js';
import { getBindings, getLeaves, normalizeCondition } from './model/log-queries.js';
import { PolicyModel } from './model/policy-model.js';
import * as functions from './rule-functions.js';

export const NAMES = ['a', 'b', 'c', 'd'];

const { CASES, FACT_READERS, FACT_WRITERS, SERVER_FACTS } = functions;
const ADDRESS_PATH = 'output.contacts.*.address';

const mode = optional(oneOf('block', 'warn', 'ask'), 4);
const attempts = optional(oneOf(true, 'failed'), 2);
const check = oneOf(...Reflect.ownKeys(FACT_READERS).map((member) => FACT_READERS[member]));
const remember = oneOf(FACT_WRITERS.set, FACT_WRITERS.set, functions.rememberContacts, ...Object.values(FACT_WRITERS));

/** The tools of a policy in which `toolsWithCases` have cases. The higher `odds` is, the fewer rules they have. */
function generateTools(features: Features, toolsWithCases: string[], odds: number) {
  const caseNames = toolsWithCases.flatMap((name) => Object.keys(CASES).map((key) => `${name}.${key}`));
  const tool = oneOf(...NAMES, ...NAMES, ...caseNames);
  const name = features.userMessages ? fc.oneof(tool, tool, tool, oneOf('<user>')) : tool;
  const bindings = ['x', 'x', { x: 'input.y' }, { x: 'output.x' }, { x: 'input.x', y: 'output.x' }];
  const withinMs = optional(oneOf(features.times && !features.readsMessages ? 1500 : undefined), 4);
  const since = optional(nonEmptySet(fc.oneof(name, name, record({ tool, same: oneOf(...bindings) }))), 2);

  function generateConditions(fields) {
    const same = oneOf(...bindings, { to: ADDRESS_PATH });
    const leaf = fc.oneof(
      name,
      record({ tool: name, since, withinMs, ...fields }),
      record({ tool, same, since, withinMs, ...fields }),
    );
    const group = (part) => fc.oneof(record({ anyOf: nonEmptySet(part, 3) }), record({ allOf: nonEmptySet(part) }));
    const condition = fc.oneof(leaf, leaf, leaf, group(fc.oneof(leaf, leaf, leaf, group(leaf))));
    const withMode = ([item, mode]) => (mode ? { ...normalizeCondition(item), mode } : item);
    return optional(nonEmptySet(fc.tuple(condition, mode).map(withMode)), odds);
  }

  function generateLimit(scope) {
    const fields = { same: optional(oneOf('x', '*'), 1), attempts, mode, ...scope };
    return fc.oneof(
      record({ max: oneOf(1, 1, 2), ...fields }),
      record({ max: oneOf(0.3, 1), sum: oneOf('amount'), ...fields }),
    );
  }

  const localLimit = generateLimit({ since, withinMs });
  // A shared window is evaluated only when a call starts, which shared-rules.test.ts covers.
  const limit = features.sharedRules
    ? fc.oneof(localLimit, localLimit, generateLimit({ per: oneOf('global') }))
    : localLimit;
  const onceFields = oneOf('x', 'x', ['x', 'y']);
  const once = fc.oneof(onceFields, record({ same: onceFields, mode: oneOf(undefined, 'warn', 'ask') }));
  const source = fc.oneof(
    oneOf(functions.notes, ...(features.userMessages ? ['<user>', '<user>'] : [])),
    record({ tool, path: oneOf(ADDRESS_PATH, 'output.contacts.0.address') }),
  );
  const provenance = record({ fields: oneOf(['to'], ['to', 'cc']), from: nonEmptySet(source, 3), mode });
  const rules = {
    requires: generateConditions({ latest: optional(oneOf(true), 1) }),
    notAfter: generateConditions({ attempts }),
    maxCalls: optional(oneOf(1, 2, 3), odds + 1),
    limits: optional(nonEmptySet(limit), odds),
    checks: optional(nonEmptySet(fc.oneof(check, record({ test: check, mode }))), odds),
    provenance: optional(nonEmptySet(provenance, 1), odds + 1),
    required: optional(record({ after: nonEmptySet(name), mode: optional(oneOf('block', 'warn')) }), 5),
    commonLimit: optional(oneOf('as it is', 'as it is', 'with a lower warning threshold'), odds),
    mode,
  };
  const cases = record(
    mapValues(CASES, (when) =>
      record({ when: oneOf(when), succeeded: optional(oneOf(functions.caseSucceeded), 1), ...rules }),
    ),
  );
  const order = fc.oneof(
    record({
      nextAllowed: fc.oneof(fc.subarray(NAMES), fc.subarray(NAMES, { minLength: 3 })),
      entry: optional(oneOf(true), 5),
      nextWhen: optional(oneOf(functions.nextWhen), 4),
    }),
    oneOf({ anytime: true }),
  );
  const generateTool = (key) =>
    fc
      .tuple(
        order,
        record({
          ...rules,
          ...(toolsWithCases.includes(key) && { cases }),
          ...(features.sharedRules && { once: optional(once, odds + 2) }),
          succeeded: optional(oneOf(functions.succeeded)),
          required: fc.oneof(rules.required, rules.required, optional(oneOf(true), 1)),
          retryable: optional(oneOf(true, functions.isRetryableError)),
          serial: optional(oneOf(true, 'x')),
          remember: optional(remember, 1),
          kind: oneOf('plain', 'plain', 'plain', ...features.kinds),
        }),
      )
      .map(([orderFields, fields]) => ({ ...orderFields, ...fields }));
  return fc
    .tuple(record(Object.fromEntries(NAMES.map((key) => [key, generateTool(key)]))), limit)
    .map(([tools, commonLimit]) =>
      mapValues(tools, (fields, key) => {
        const isListed = Object.values<any>(tools).some(({ nextAllowed }) => nextAllowed?.includes(key));
        const { anytime, ...withoutAnytime } = fields;
        return completeRules(isListed ? fields : withoutAnytime, key, fields, { ...commonLimit, id: 'common' });
      }),
    );
}

/** Policies with few kinds of rule and no order, so that most calls interact with one that is still running. */
function generateOverlappingTools() {
  const since = oneOf(['<user>'], ['<user>'], ['a']);
  const limited = record({ limits: fc.tuple(record({ max: oneOf(2, 3), since })) });
  const tool = fc.oneof(
    limited,
    limited,
    oneOf({
      limits: [
        { id: 'common', max: 1, mode: 'warn' },
        { id: 'common', max: 2, mode: 'block' },
      ],
    }),
    record({ remember, retryable: optional(oneOf(true), 1) }),
    record({ checks: fc.tuple(check) }),
    record({
      requires: fc.tuple(record({ tool: oneOf('b'), since: optional(since, 1), latest: optional(oneOf(true)) })),
    }),
  );
  const plainTool = tool.map((rules) => ({ anytime: true, kind: 'plain', ...rules }));
  return record(Object.fromEntries(NAMES.map((name) => [name, plainTool])));
}

const mapValues = (object, transform) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, transform(value, key)]));

/**
 * Gives an id to each rule of the tool or case `owner` that can have one, adds `limit` if it has `commonLimit`, and
 * removes the rules that are invalid on `tool`.
 */
function completeRules({ commonLimit, ...fields }, owner, tool, limit) {
  for (const kind of ['requires', 'notAfter', 'limits', 'checks', 'provenance'].filter((kind) => fields[kind])) {
    fields[kind] = fields[kind].map((rule, index) =>
      typeof rule === 'object' ? { ...rule, id: `${owner}-${kind}-${index}` } : rule,
    );
  }
  if (commonLimit) {
    const warning = { ...limit, max: limit.sum ? 0.1 : 1, mode: 'warn' };
    fields.limits = [...(fields.limits ?? []), ...(commonLimit === 'as it is' ? [] : [warning]), limit];
  }
  const isExternal = tool.kind === 'client' || tool.kind === 'provider';
  if (isExternal && fields.limits) fields.limits = fields.limits.filter(({ per }) => !per);
  if (isExternal || tool.retryable === true) delete fields.once;
  if (fields.required?.after) {
    const after = fields.required.after.filter((name) => name[0] !== owner[0]);
    if (after.length) fields.required = { ...fields.required, after, id: `${owner}-required` };
    else delete fields.required;
  }
  if (fields.cases) {
    fields.cases = mapValues(fields.cases, (rules, key) => completeRules(rules, `${owner}-${key}`, tool, limit));
  }
  return fields;
}

/** A run that is read from messages can't evaluate a rule that reads an output which `toModelOutput` hid. */
function needsHiddenOutput({ tools, rules }) {
  const readsOutput = (item) => item.path || getBindings(item).some(([, path]) => path.startsWith('output'));
  const sourceTools = rules
    .filter(({ kind }) => kind !== 'check')
    .flatMap(({ definition }) => definition.from ?? getLeaves(definition))
    .flatMap((leaf) => [leaf, ...(leaf.since ?? []).map(normalizeCondition)])
    .filter((item) => item.tool && readsOutput(item))
    .map(({ tool }) => tool.split('.')[0]);
  return NAMES.some((name) => tools[name].kind === 'terse' && (tools[name].remember || sourceTools.includes(name)));
}

/** Random policies: `tools` by name, each with its `kind`, and `options`, with the run option `facts`. */
export function generatePolicies(features: Features) {
  const variants = [[], ['a'], ['b', 'd']].flatMap((names) =>
    [2, 5].map((odds) => generateTools(features, names, odds)),
  );
  return record({
    tools: features.slowCalls ? fc.oneof(generateOverlappingTools(), fc.oneof(...variants)) : fc.oneof(...variants),
    options: record({
      strictMode: oneOf(true, true, false),
      reopen: oneOf(true, true, false),
      ...(features.serverFacts && { facts: optional(oneOf(...Object.values(SERVER_FACTS)), 4) }),
    }),
  }).filter(({ tools, options }) => {
    const model = new PolicyModel(tools, options);
    const canStart = model.findTools((tool, name) => !tool.requires && model.isInOrder({ tool: name }, [])).length > 0;
    return canStart && !(features.readsMessages && needsHiddenOutput(model));
  });
}
