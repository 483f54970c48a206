import * as fc from 'fast-check';
import { nonEmptyArray, oneOf, optional, record } from './arbitraries.js';
import { formatScenario } from './format-scenario.js';
import type { Features } from './host.js';
import { ReferenceModel } from './model/reference-model.js';
import { generatePolicies, NAMES } from './policies.js';
import { STATUSES } from './rule-functions.js';

const value = oneOf(1, 1, 1, '1', undefined, { p: 1, q: 2 }, { q: 2, p: 1 });

const address = oneOf('ann@example.com', 'ANN@example.com', 'bob@example.com', 'joann@example.com', 4711, '4711');
const recipients = fc.oneof(address, address, fc.array(address, { maxLength: 2 }));

/** User messages, each with those values of `address` that it has as a whole. */
const MESSAGES = [
  { text: 'Send it to Ann@example.com.', typedValues: ['ann@example.com'] },
  { text: 'Ask (joann@example.com) about order 4711, please', typedValues: ['joann@example.com', '4711'] },
  { text: 'See https://example.org/4711, order 47110 and ann@example.com.example.org', typedValues: [] },
  { text: '请发给bob@example.com谢谢', typedValues: ['bob@example.com'] },
];

const ERRORS = {
  plain: () => new Error('failed'),
  aborted: () => new DOMException('stopped', 'AbortError'),
  'timed out': () => new Error('failed', { cause: new DOMException('too slow', 'TimeoutError') }),
};

/** An output whose `x` is not in its JSON. */
class Reading {
  #x;
  constructor({ x, ...rest }) {
    this.#x = x;
    Object.assign(this, rest);
  }
  get x() {
    return this.#x;
  }
}

const FORMS = {
  json: (fields) => fields,
  getter: (fields) => new Reading(fields),
  bigint: (fields) => ({ ...fields, size: 1n }),
  Error: (fields) => Object.assign(new Error('returned'), fields),
};

const callSeeds = ({ oddOutputs }: Features) =>
  record({
    toolIndex: fc.nat(11),
    target: oneOf(...Array(7).fill('legal'), 'any', 'any', 'any', 'again', 'again', 'unrouted', 'invalid'),
    input: record({ x: value, y: value, amount: oneOf(0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0, 1, -1, '1', undefined) }),
    addressFields: record({ to: fc.oneof(recipients, recipients, oneOf(undefined)), cc: optional(recipients) }),
    output: record({
      x: value,
      contacts: fc.array(record({ address }), { minLength: 1, maxLength: 3 }),
      next: fc.subarray(NAMES),
      status: optional(oneOf(...STATUSES), 2),
    }),
    errorFields: optional(
      oneOf({ isError: true }, { ok: false }, { success: false }, { error: 'no' }, { error: null }),
      5,
    ),
    form: oddOutputs ? oneOf('json', 'json', 'json', 'json', 'json', ...Object.keys(FORMS)) : oneOf('json'),
    throws: optional(oneOf('plain', ...Object.keys(ERRORS)), 5),
    isRetryable: oneOf(false, true),
    approved: oneOf(true, true, false),
    delayTicks: oneOf(0, 0, 1, 3, 'until siblings start'),
    duration: optional(oneOf('until the next user message', 'until the next step ends', 'forever'), 1),
  });

function createResult({ output, errorFields, form, throws, isRetryable }, { kind, remember }: any, features: Features) {
  if (throws && kind !== 'provider') return { error: Object.assign(ERRORS[throws](), { isRetryable }) };
  const isSent = kind === 'client' || kind === 'provider';
  // Facts can't be rebuilt from messages that lack what `remember` read. That is an error, and no verdict.
  const isLost = features.readsMessages && remember && form === 'getter';
  return { output: FORMS[isSent || isLost ? 'json' : form]({ ...output, ...errorFields, isRetryable }) };
}

/** The order of facts is unspecified for a `remember` that runs after that of a later step. */
function getDuration({ duration }, tool, isLastStep) {
  if (duration === 'until the next step ends' && !tool?.remember) return duration;
  return isLastStep && duration !== 'until the next step ends' ? duration : undefined;
}

/** A call that waits for approval, or that the client or the provider runs, needs an id that is unique in its step. */
function getCallId({ callIds }: Features, verdict, serial, index) {
  if (callIds === 'all the same' && verdict && !verdict.asked && !verdict.isExternal) return 'id';
  return `id-${callIds === 'reused in each step' || callIds === 'all the same' ? index : serial}`;
}

/** The calls that a provider runs, which come first in a response, and those that may follow them. */
function splitByProvider(calls, activeTools, { hides }: Features) {
  const byProvider = calls.filter(({ kind, tool }) => kind === 'provider' && (!hides || activeTools.includes(tool)));
  const rest = calls.filter(({ kind }) => kind !== 'provider');
  if (!byProvider.length) return [byProvider, rest];
  // Only a host that stands between the model and the tools sees a provider's result before the calls that follow it.
  if (!hides) return [byProvider.slice(0, 1), rest.filter(({ kind }) => !kind)];
  return [byProvider, rest.filter(({ kind, tool }) => !kind || activeTools.includes(tool))];
}

/** Builds a conversation from call seeds, with the reference model's verdicts. */
function buildScenario({ tools, options }, turns, features: Features) {
  const model = new ReferenceModel(tools, options, features);
  const previousCalls: any[] = [];
  // Without the address fields, identical inputs are frequent enough for `same: '*'`.
  const readsAddresses = /"to"/.test(JSON.stringify(tools));

  function createCall(seed, activeTools, isLastStep) {
    const earlier =
      seed.target === 'again' &&
      previousCalls.findLast(({ kind }, index) => kind && index < previousCalls.length - (seed.toolIndex % 3));
    const pool = seed.target === 'any' || !activeTools.length ? NAMES : activeTools;
    const tool = seed.target === 'unrouted' ? 'unrouted' : earlier?.tool || pool[seed.toolIndex % pool.length];
    const kind = tools[tool]?.kind;
    const canBeInvalid = features.validates && activeTools.includes(tool) && kind !== 'client' && kind !== 'provider';
    const invalid = seed.target === 'invalid' && canBeInvalid;
    const input = invalid
      ? { amount: [] }
      : earlier?.input || { ...seed.input, ...(readsAddresses && seed.addressFields) };
    const call = {
      tool,
      kind,
      input,
      invalid,
      approved: seed.approved,
      delayTicks: seed.delayTicks,
      duration: features.slowCalls ? getDuration(seed, tools[tool], isLastStep) : undefined,
      ...createResult(seed, tools[tool] ?? {}, features),
    };
    if (!invalid) previousCalls.push(call);
    return call;
  }

  let serial = 0;
  function buildStep(seeds, isLastStep) {
    const activeTools = model.getLegalTools();
    const generated = seeds.map((seed) => createCall(seed, activeTools, isLastStep));
    const [byProvider, rest] = splitByProvider(generated, activeTools, features);
    const calls = [...byProvider, ...rest];

    const steps = [...byProvider.map((call) => [call]), rest.filter(({ kind, invalid }) => kind && !invalid)];
    const verdicts = steps.flatMap((step) => model.step(step, activeTools));
    if (byProvider.length && !rest.length) model.endRequest();
    for (const [index, call] of calls.entries()) {
      const verdict = verdicts.find(({ script }) => script === call);
      call.id = getCallId(features, verdict, serial++, index);
      if (!verdict?.isSlow) call.duration = undefined;
    }
    return { calls, activeTools, verdicts };
  }

  const hasSharedRules = model.policyModel.rules.some(({ isShared }) => isShared);
  const builtTurns = turns.map(({ elapsedMs, message, responses, action }) => {
    model.startTurn(model.time + elapsedMs, message);
    const steps = responses
      .map((seeds, index) => buildStep(seeds, index === responses.length - 1))
      .filter(({ calls }) => calls.length);
    model.endRequest();
    // Shared records outlive `reset()`, which shared-rules.test.ts covers.
    const hasOperation = features.operations && action && !(action === 'reset' && hasSharedRules);
    return {
      time: model.time,
      message,
      steps,
      operation: hasOperation ? { action, id: model.applyOperation(action) } : undefined,
      hasRunningCalls: model.getRunningCalls().length > 0,
      prev: model.getPrev(),
      legalNext: model.getLegalTools(),
      inDoubt: model.getCallsInDoubt().map(({ tool }) => tool),
      obligations: model.getObligations(),
    };
  });
  const scenario = { tools, options, rules: model.policyModel.rules, turns: builtTurns };
  return { ...scenario, [fc.toStringMethod]: () => formatScenario(scenario) };
}

const racesForCapacity = ({ turns }) =>
  turns.some(({ steps }) => steps.some(({ verdicts }) => verdicts.some((call) => call.racesForCapacity)));

/**
 * A random policy and a conversation for it, limited to `features`. Most calls target a legal tool, so that
 * conversations reach later states.
 */
export const generateScenarios = (features: Features) =>
  fc
    .tuple(
      generatePolicies(features),
      nonEmptyArray(
        4,
        record({
          elapsedMs: oneOf(0, 1000, 2000),
          message: oneOf(...MESSAGES),
          action: optional(oneOf('succeeded', 'succeeded', 'failed', 'failed', 'reset'), 1),
          responses: nonEmptyArray(3, nonEmptyArray(features.width, callSeeds(features))),
        }),
      ),
    )
    .map(([policy, turns]) => buildScenario(policy, turns, features))
    .filter((scenario) => !racesForCapacity(scenario));
