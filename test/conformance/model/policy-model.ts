import { isDeepStrictEqual } from 'node:util';
import {
  exceedsLimit,
  getLeaves,
  hasProvenance,
  isForbidden,
  isMet,
  isOutputKnown,
  isOutstanding,
  mayMatch,
  normalizeCondition,
  violatesOnce,
} from './log-queries.js';

export const MODES = ['block', 'ask', 'warn'];
export const REASONS = [
  'order',
  'requires',
  'notAfter',
  'once',
  'maxCalls',
  'limit',
  'provenance',
  'check',
  'parallel',
];

/** Sorts the deciding failure first. */
export const compareSeverity = (a, b) =>
  MODES.indexOf(a.mode) - MODES.indexOf(b.mode) || REASONS.indexOf(a.reason) - REASONS.indexOf(b.reason);

export const isRestriction = ({ kind }) => ['notAfter', 'maxCalls', 'limit', 'once'].includes(kind);

export const readsFacts = ({ kind, definition }) => kind === 'check' || !!definition.from?.some(({ name }) => name);

/** The definitions of a tool's or case's rules, by kind, with each shorthand expanded. */
const getDefinitions = ({ requires, notAfter, maxCalls, limits, once, provenance, checks, required }) => ({
  requires,
  notAfter,
  maxCalls: maxCalls && [{ max: maxCalls }],
  limit: limits,
  once: once && [once.same ? once : { same: once }],
  provenance,
  check: checks,
  required: required && [required === true ? {} : required],
});

/** Evaluates the rules of a policy for one call against a log. It has no state. */
export class PolicyModel {
  tools;
  options;
  /** Every rule, with the tool or case that is its `owner`. */
  rules;

  constructor(tools, options) {
    this.tools = tools;
    this.options = options;
    this.rules = this.findTools().flatMap((tool) => [
      ...['order', 'serial'].map((kind) => this.createRule(tool, tools[tool].mode, kind, {})),
      ...this.getTargets(tool).flatMap(([owner, fields]) =>
        Object.entries<any>(getDefinitions(fields)).flatMap(([kind, definitions = []]) =>
          definitions.map((definition) => this.createRule(owner, fields.mode ?? tools[tool].mode, kind, definition)),
        ),
      ),
    ]);
  }

  createRule(owner, ownerMode, kind, definition) {
    const isShared = kind === 'once' || !!definition.per;
    const declaredMode = definition.mode ?? (isShared ? 'block' : ownerMode);
    const mode = declaredMode ?? (this.options.strictMode ? 'block' : 'warn');
    return { owner, kind, definition, id: definition.id, isShared, declaredMode, mode };
  }

  findTools = (test = (_tool, _name): unknown => true) =>
    Object.keys(this.tools).filter((name) => test(this.tools[name], name));

  /** A tool and its cases, by name. */
  getTargets = (tool): [string, any][] => [
    [tool, this.tools[tool]],
    ...Object.entries(this.tools[tool].cases ?? {}).map(([name, fields]): any => [`${tool}.${name}`, fields]),
  ];

  /** The call's tool, and each case whose `when` accepts its input. */
  getMatchingTargets = ({ tool, input }) =>
    this.getTargets(tool).filter(([, { when }]) => !when || (input && when(input)));

  getRules(call, kind?) {
    const targets = this.getMatchingTargets(call).map(([name]) => name);
    return this.rules.filter((rule) => targets.includes(rule.owner) && (kind ?? rule.kind) === rule.kind);
  }

  getEntryTools() {
    const declared = this.findTools((tool) => tool.entry);
    if (declared.length) return declared;
    const withSuccessors = this.findTools((tool) => tool.nextAllowed?.length);
    const unlisted = withSuccessors.filter(
      (entry) => !this.findTools((tool, name) => name !== entry && tool.nextAllowed?.includes(entry)).length,
    );
    return unlisted.length ? unlisted : withSuccessors.slice(0, 1);
  }

  /** The last success of a tool that has `nextAllowed`. */
  getPosition = (log) =>
    log.findLast(({ tool, outcomes }) => this.tools[tool]?.nextAllowed && outcomes[tool] === 'success');

  isInOrder({ tool }, log) {
    if (!this.tools[tool].nextAllowed) return true;
    const last = this.getPosition(log);
    const reopened = this.options.reopen && log.some((entry) => entry.tool === '<user>' && entry.step > last?.step);
    if ((!last || reopened) && this.getEntryTools().includes(tool)) return true;
    if (!last) return false;
    const { nextAllowed, nextWhen } = this.tools[last.tool];
    return (
      nextAllowed.includes(tool) && (!nextWhen || (isOutputKnown(last, last) && nextWhen(last.output).includes(tool)))
    );
  }

  /** Runs `remember` for each success in `log`, and then the `facts` option, on built-in maps. */
  buildFacts(log) {
    const tables = new Map();
    const facts = ({ name }) => tables.get(name) ?? tables.set(name, new Map()).get(name);
    const successes = log.filter((it) => it.ran && it.outcomes[it.tool] === 'success' && isOutputKnown(it, it));
    for (const { tool, input, output } of successes.sort((a, b) => a.bodyIndex - b.bodyIndex)) {
      this.tools[tool].remember?.(output, facts, input);
    }
    this.options.facts?.(facts);
    return facts;
  }

  passesCheck(check, call, log) {
    const facts = this.buildFacts(log);
    try {
      return (check.test ?? check)(call.input, facts) === true;
    } catch {
      return false;
    }
  }

  isViolated({ kind, definition, id, owner }, call, log) {
    if (kind === 'serial' || kind === 'required') return false;
    if (kind === 'order') return !this.isInOrder(call, log);
    if (kind === 'requires') return !isMet(definition, call, log);
    if (kind === 'notAfter') return isForbidden(definition, call, log);
    if (kind === 'once') return violatesOnce(definition, owner, call, log);
    if (kind === 'provenance') return !hasProvenance(definition, call, log, this.buildFacts(log));
    if (kind === 'check') return !this.passesCheck(definition, call, log);
    const owners = id ? this.rules.filter((rule) => rule.id === id).map((rule) => rule.owner) : [owner];
    return exceedsLimit(definition, owners, call, log);
  }

  getViolatedRules = (call, log) => this.getRules(call).filter((rule) => this.isViolated(rule, call, log));

  /** The `required` rules that are outstanding. */
  getObligations = (log) =>
    this.rules.filter(({ kind, definition, owner }) => kind === 'required' && isOutstanding(definition, owner, log));

  /** The names of the tools and cases whose calls some restriction counts. */
  getRestrictedNames = () =>
    this.rules
      .filter(isRestriction)
      .flatMap(({ kind, definition, owner }) =>
        kind === 'notAfter' ? getLeaves(definition).map((it) => it.tool) : owner,
      );

  /** The tools that no rule of their own blocks for every input. Checks, provenance and shared rules hide no tool. */
  getLegalTools = (log, time) =>
    this.findTools((_, tool) =>
      this.getRules({ tool })
        .filter(({ kind, isShared }) => kind !== 'check' && kind !== 'provenance' && !isShared)
        .every((rule) => (rule.declaredMode ?? 'block') !== 'block' || !this.isViolated(rule, { tool, time }, log)),
    );

  /** The rules that `call` violates for some outcome of the `earlier` calls, which have not ended. */
  findConflicts(call, log, earlier) {
    // A warn-mode rule counts only legal calls, so that one violation gives one warning. Others count all that may run.
    const getCounted = (rule) => earlier.filter(({ mode }) => !mode || (rule.mode !== 'warn' && mode !== 'block'));
    const mayNotFollow = ({ tool }) => {
      const { nextAllowed, nextWhen } = this.tools[tool];
      return nextAllowed && this.tools[call.tool].nextAllowed && (nextWhen || !nextAllowed.includes(call.tool));
    };
    const ownRules = this.getRules(call).filter((rule) => {
      if (rule.kind === 'order') return getCounted(rule).some(mayNotFollow);
      return isRestriction(rule) && this.isViolated(rule, call, [...log, ...getCounted(rule)]);
    });
    const otherRules = earlier.flatMap((other) =>
      this.getRules(other, 'notAfter').filter(
        (rule) =>
          getCounted(rule).includes(other) &&
          !other.failures.some((failure) => failure.rule === rule) &&
          getLeaves(rule.definition).some((leaf) => mayMatch(leaf, other, call)) &&
          this.isViolated(rule, other, [...log, ...getCounted(rule).filter((entry) => entry !== other), call]),
      ),
    );
    return [...ownRules, ...otherRules];
  }

  /** The rules that make `call` start only after `earlier` has ended. */
  getDependencyRules(call, earlier) {
    const [tool, earlierTool] = [this.tools[call.tool], this.tools[earlier.tool]];
    const getInvalidators = (leaf) => [...(leaf.since ?? []).map(normalizeCondition), ...(leaf.latest ? [leaf] : [])];
    const getInvalidatedRules = (dependent, other) =>
      this.getRules(dependent, 'requires').filter(({ definition }) =>
        getLeaves(definition)
          .flatMap(getInvalidators)
          .some((item) => mayMatch(item, dependent, other)),
      );
    const { nextAllowed, serial } = tool;
    const hasOtherSuccessors =
      nextAllowed && earlierTool.nextAllowed && !isDeepStrictEqual(nextAllowed, earlierTool.nextAllowed);
    const overlaps = serial && tool === earlierTool && isDeepStrictEqual(call.input[serial], earlier.input[serial]);
    return [
      ...(hasOtherSuccessors ? this.getRules(call, 'order') : []),
      ...getInvalidatedRules(call, earlier),
      ...getInvalidatedRules(earlier, call),
      ...(earlierTool.remember ? this.getRules(call).filter(readsFacts) : []),
      ...(overlaps ? this.getRules(call, 'serial') : []),
    ];
  }
}
