import { omitInDoubt } from './log-queries.js';
import { getOutcome } from './outcome.js';
import { compareSeverity, isRestriction, PolicyModel, readsFacts } from './policy-model.js';

/** The run option `leaseMs` of a host with `slowCalls`. */
export const LEASE_MS = 1500;

const PARALLEL = { reason: 'parallel' };

const getNamesInDoubt = ({ outcomes }) => Object.keys(outcomes).filter((name) => outcomes[name] === 'doubt');

/**
 * A second, minimal implementation of the rules: a log of calls that is searched again for each verdict. It shares no
 * code with the package, and does not model the timing of a step's calls, which must not change a verdict.
 */
export class ReferenceModel {
  log: any[] = [];
  stepCount = 0;
  /** Facts are written by `bodyIndex`, which is request order except for calls that waited for approval or a client. */
  bodyCount = 0;
  time = 0;
  policyModel;
  features;

  constructor(tools, options, features) {
    this.policyModel = new PolicyModel(tools, options);
    this.features = features;
  }

  getPrev = () => this.policyModel.getPosition(this.log)?.tool ?? null;

  getLegalTools = () => this.policyModel.getLegalTools(this.log, this.time);

  getObligations = () => this.policyModel.getObligations(this.log);

  /** The calls of earlier requests that have not ended, and whose lease has not expired. */
  getRunningCalls = () => this.log.filter(({ ran, ended }) => ran && !ended);

  /** The calls of `run.inDoubt`. */
  getCallsInDoubt() {
    const restrictedNames = this.policyModel.getRestrictedNames();
    return this.log.filter((call) => getNamesInDoubt(call).some((name) => restrictedNames.includes(name)));
  }

  /** Sets the clock, records any user message, and then expires leases and ends slow calls. */
  startTurn(time, { typedValues }) {
    this.time = time;
    if (this.features.userMessages) {
      this.log.push({ tool: '<user>', step: ++this.stepCount, time, typedValues, outcomes: { '<user>': 'success' } });
    }
    for (const call of this.getRunningCalls()) if (time - call.time >= LEASE_MS) this.settle(call, () => 'doubt');
    this.endSlowCalls('until the next user message');
  }

  /** Ends the bodies that have `duration`. Once a lease has expired, only a success replaces the doubt. */
  endSlowCalls(duration) {
    for (const call of this.log.filter((it) => it.isSlow && !it.endStep && it.script.duration === duration)) {
      const isIgnored = call.ended && getOutcome(call.result, this.policyModel.tools[call.tool]) !== 'success';
      call.endStep = isIgnored ? call.step : this.stepCount;
      if (!isIgnored) this.settle(Object.assign(call, call.result));
    }
  }

  /** Resets the run, or resolves the latest call in doubt and returns its id. */
  applyOperation(action: 'reset' | 'succeeded' | 'failed') {
    if (action === 'reset') this.log = [];
    const call = this.getCallsInDoubt().at(-1);
    if (!call) return;
    const resolvedNames = getNamesInDoubt(call);
    const outcomes = { ...call.outcomes };
    for (const name of resolvedNames) outcomes[name] = action === 'succeeded' ? 'success' : 'failure';
    this.log[this.log.indexOf(call)] = { ...call, resolvedNames, outcomes };
    return call.script.id;
  }

  /** Runs the calls of one step, and returns each with its verdict: `ran`, `waitsFor`, and its `reports`. */
  step(scripts, activeTools = this.getLegalTools()) {
    const start = { step: ++this.stepCount, time: this.time, prev: this.getPrev(), legalNext: this.getLegalTools() };
    const calls: any[] = [];
    for (const script of scripts) calls.push(this.evaluateOnRequest(script, start, calls, activeTools));
    for (const call of calls) {
      call.isSlow = !!call.script.duration && !calls.some(({ waitsFor }) => waitsFor.includes(call));
    }

    const admitted = calls.filter(({ blocked }) => !blocked);
    const immediate = admitted.filter(({ paused }) => !paused);
    for (const call of immediate) this.runCall(Object.assign(call, { concurrent: immediate }), call.waitsFor);

    const paused = admitted.filter(({ paused }) => paused);
    if (paused.length) this.endRequest(immediate);
    for (const call of paused) {
      if (call.asked && !call.script.approved) this.settle(call, () => 'denied');
      else if (call.isExternal) this.runCall(call);
    }
    const answered = admitted.filter(({ ended }) => ended);
    for (const call of paused) {
      const others = admitted.filter((other) => answered.includes(other) || call.waitsFor.includes(other));
      call.concurrent = admitted.filter((other) => !answered.includes(other));
      if (call.ended) continue;
      call.racesForCapacity = this.racesForCapacity(call, others, paused);
      this.runCall(call, others);
    }

    // It is unspecified whether a call that waited for approval gets a warning that is due to the others of its step.
    for (const call of paused.filter(({ asked }) => asked)) {
      const log = [...this.log, ...admitted.filter((other) => other.ended && other !== call)];
      const isNew = (rule) => !this.policyModel.isViolated(rule, call, this.log);
      call.hasUnspecifiedReport ||= this.policyModel
        .getViolatedRules(call, log)
        .some((rule) => isRestriction(rule) && rule.mode === 'warn' && isNew(rule));
    }

    this.endSlowCalls('until the next step ends');
    this.log.push(...admitted.filter(({ ended, ran }) => ended || ran));
    // guide() reads the messages when it first prepares a step, which is after the approved calls have run.
    if (this.features.readsMessages === 'at each step' || (this.features.hides && paused.length)) this.endRequest();
    return calls;
  }

  /**
   * Whether a call that ran despite a violation has left too little of a limit for `call` and the approved calls before
   * it. `call` is then refused as `parallel` while those run, and evaluated on their outcomes once they have ended.
   */
  racesForCapacity(call, others, paused) {
    const started = paused.filter((other) => other.ran && !others.includes(other));
    const asOpen = (other) => ({
      ...other,
      outcomes: Object.fromEntries(Object.keys(other.outcomes).map((name) => [name, 'open'])),
    });
    const log = [...this.log, ...others.filter(({ ended }) => ended)];
    const isNew = (rule) =>
      !call.failures.some((it) => it.rule === rule) && !this.policyModel.isViolated(rule, call, log);
    return this.policyModel
      .getViolatedRules(call, [...log, ...started.map(asOpen)])
      .some((rule) => isRestriction(rule) && rule.mode !== 'warn' && isNew(rule));
  }

  /** Evaluates a call when the model requests it. */
  evaluateOnRequest(script, start, earlier, activeTools) {
    const { policyModel, log, features } = this;
    const { tool, input } = script;
    const { kind } = policyModel.tools[tool];
    const isExternal = kind === 'client' || kind === 'provider';
    const call: any = { script, tool, input, ...start, isExternal, failures: [], reports: [] };
    call.outcomes = Object.fromEntries(policyModel.getMatchingTargets(call).map(([name]) => [name, 'open']));

    const running = this.getRunningCalls();
    const settledLog = log.filter((entry) => !running.includes(entry));
    // Only whether it runs is specified for a call that overlaps another request's.
    call.hasUnspecifiedReport = running.length > 0;
    // A shared record counts warned calls too, so a shared rule may warn again in one step.
    call.hasUnspecifiedReport ||=
      earlier.some(({ mode }) => mode) && policyModel.getRules(call).some((it) => it.isShared && it.mode === 'warn');
    call.hidden = features.hides && !activeTools.includes(tool);
    this.addFailures(call, policyModel.getViolatedRules(call, log), { log });
    // A call to a hidden tool conflicts with no other.
    const concurrent = [...running, ...earlier.filter(({ hidden }) => !hidden)];
    this.addFailures(call, policyModel.findConflicts(call, settledLog, concurrent), PARALLEL);
    this.addFailures(call, this.getRulesAwaitingOtherRequests(call), PARALLEL);
    call.mode = call.failures[0]?.mode;

    const canAsk = features.approvals && kind !== 'provider' && !call.hidden;
    call.asked = canAsk && call.mode !== 'block' && (call.mode === 'ask' || kind === 'asking');
    call.blocked = call.hidden || (!isExternal && !call.asked && ['block', 'ask'].includes(call.mode));
    call.paused = call.asked || kind === 'client';
    // No call waits for one with a block-mode violation, even an external one that runs regardless.
    const admitted = earlier.filter(({ blocked, mode }) => !blocked && mode !== 'block');
    call.follows = admitted.filter((other) => policyModel.getDependencyRules(call, other).length);
    const awaited = isExternal || call.blocked ? [] : call.follows;
    call.waitsFor = awaited.filter(({ paused }) => call.paused || !paused);
    call.cannotWaitFor = awaited.filter((other) => !call.waitsFor.includes(other));
    if (call.blocked || call.asked || isExternal) this.report(call);
    return call;
  }

  /** The rules that would make `call` wait for another request's call. No rule waits for the facts of a read-only call. */
  getRulesAwaitingOtherRequests(call) {
    return this.getRunningCalls().flatMap((other) => {
      const isReadOnly =
        this.policyModel.tools[other.tool].retryable === true && !this.policyModel.getRules(other, 'check').length;
      return this.policyModel.getDependencyRules(call, other).filter((rule) => !readsFacts(rule) || !isReadOnly);
    });
  }

  /** A call has at most one failure for each rule, and keeps the first. */
  addFailures(call, rules, { reason, log }: any) {
    for (const rule of new Set<any>(rules)) {
      if (call.failures.some((failure) => failure.rule === rule)) continue;
      const inDoubt = !!log && isRestriction(rule) && !this.policyModel.isViolated(rule, call, omitInDoubt(log));
      call.failures.push({ rule, id: rule.id, mode: rule.mode, reason: reason ?? rule.kind, inDoubt });
    }
    call.failures.sort(compareSeverity);
  }

  /** A call is reported once, and once more if it is blocked after approval was requested. */
  report(call) {
    const { failures, blocked, prev, legalNext, reports } = call;
    if (!failures.length || (reports.length && !blocked)) return;
    const [{ reason, inDoubt }] = failures;
    reports.push({ reason, inDoubt, rules: [...failures], blocked, prev, legalNext });
  }

  /** Evaluates a call again before its body, with the outcomes of those of `others` that have ended. */
  evaluateOnStart(call, others) {
    const { policyModel } = this;
    const approved = call.asked ? [...call.failures] : [];
    const log = [...this.log, ...others.filter(({ ended }) => ended)];
    const violatedRules = policyModel.getViolatedRules(call, log).filter(({ kind }) => kind !== 'order');
    const newRules = violatedRules.filter((rule) => !call.failures.some((failure) => failure.rule === rule));
    // A warn-mode restriction that only now fails is due to another call that was already reported.
    const warnings = newRules.filter((rule) => isRestriction(rule) && rule.mode === 'warn');
    call.hasUnspecifiedReport ||= call.asked && warnings.length > 0;
    call.failedOnStart = newRules.length > 0;

    const dependencyRules = call.cannotWaitFor.flatMap((other) => policyModel.getDependencyRules(call, other));
    this.addFailures(call, dependencyRules, PARALLEL);
    const isBlocked = () =>
      call.failures.some((it) => it.mode === 'block' || (it.mode === 'ask' && !approved.includes(it)));
    // A call that is refused because it can't wait is not evaluated again.
    const remainingRules = isBlocked() ? [] : violatedRules.filter((rule) => !warnings.includes(rule));
    this.addFailures(call, remainingRules, { log });
    call.blocked = isBlocked();
    this.report(call);
  }

  runCall(call, others: any[] = []) {
    if (!call.isExternal) this.evaluateOnStart(call, others);
    if (call.blocked) return;
    const { output, error } = call.script;
    const result = { output, error: call.isExternal ? undefined : error };
    Object.assign(call, { ran: true, bodyIndex: ++this.bodyCount, result });
    if (!call.isSlow) this.settle(Object.assign(call, result));
  }

  settle(call, getTargetOutcome = (tool, caseDefinition) => getOutcome(call, tool, caseDefinition)) {
    const tool = this.policyModel.tools[call.tool];
    call.ended = true;
    for (const [name, fields] of this.policyModel.getMatchingTargets(call)) {
      call.outcomes[name] = getTargetOutcome(tool, fields === tool ? undefined : fields);
    }
  }

  /** A run that is read from messages knows that a call threw, and not its error. */
  endRequest(others: any[] = []) {
    if (!this.features.readsMessages) return;
    for (const call of [...this.log, ...others].filter(({ error }) => error)) {
      this.settle(Object.assign(call, { error: undefined }));
    }
  }
}
