import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DEFAULT_FEATURES, type Features } from './host.js';
import { MODES, PolicyModel, REASONS } from './model/policy-model.js';
import { ReferenceModel } from './model/reference-model.js';
import { FACT_READERS, FACT_WRITERS } from './rule-functions.js';
import { generateScenarios } from './scenarios.js';

const features: Features = {
  ...DEFAULT_FEATURES,
  approvals: true,
  oddOutputs: true,
  serverFacts: true,
  sharedRules: true,
  kinds: ['asking', 'client'],
};
const sample = await fc.sample(generateScenarios(features), { seed: 1, numRuns: 400 });
const getVerdicts = ({ turns }) => turns.flatMap(({ steps }) => steps).flatMap(({ verdicts }) => verdicts);
const verdicts = sample.flatMap(getVerdicts);

describe('the scenarios', () => {
  it('have every reason decide a call, in every mode', () => {
    const seen = verdicts.flatMap(({ reports }) => reports.map(({ reason, rules }) => `${reason} ${rules[0].mode}`));
    expect(new Set(seen)).toEqual(new Set(REASONS.flatMap((reason) => MODES.map((mode) => `${reason} ${mode}`))));
  });

  it('run most calls, and most of those are legal', () => {
    const ran = verdicts.filter(({ ran }) => ran);
    expect(ran.length).toBeGreaterThan(verdicts.length / 2);
    expect(ran.filter(({ reports }) => !reports.length).length).toBeGreaterThan(ran.length / 2);
  });

  it('have every outcome', () => {
    const seen = verdicts.filter(({ ended }) => ended).flatMap(({ outcomes }) => Object.values(outcomes));
    expect(new Set(seen)).toEqual(new Set(['success', 'doubt', 'failure', 'denied']));
  });

  it('make calls wait for every cause, and refuse some after the wait', () => {
    const seen = sample.flatMap((scenario) => {
      const policyModel = new PolicyModel(scenario.tools, scenario.options);
      return getVerdicts(scenario).flatMap((call) =>
        call.waitsFor.flatMap((other) => policyModel.getDependencyRules(call, other)),
      );
    });
    expect(new Set(seen.map(({ kind }) => kind))).toEqual(
      new Set(['order', 'requires', 'check', 'provenance', 'serial']),
    );
    expect(verdicts.some(({ waitsFor, blocked }) => waitsFor.length && blocked)).toBe(true);
  });

  it('use every member of Map on facts', () => {
    const members = Reflect.ownKeys(Map.prototype).filter((key) => key !== 'constructor' && key !== Symbol.toStringTag);
    expect(new Set(Reflect.ownKeys({ ...FACT_READERS, ...FACT_WRITERS }))).toEqual(new Set(members));
  });

  /** Being generated is not enough: each field of a policy has to affect some verdict or obligation. */
  it.each([
    ...['entry', 'nextWhen', 'succeeded', 'retryable', 'serial', 'remember', 'cases', 'mode', 'reopen', 'facts'],
    ...['requires', 'notAfter', 'maxCalls', 'limits', 'checks', 'same', 'since', 'attempts', 'withinMs', 'sum', 'id'],
    ...['once', 'per', 'latest', 'required', 'after', 'provenance'],
  ])('have verdicts that depend on %s', (field) => {
    const omitField = (value) => {
      if (Array.isArray(value)) return value.map(omitField);
      if (typeof value !== 'object') return value;
      const entries = Object.entries(value).filter(([key]) => key !== field);
      return Object.fromEntries(entries.map(([key, item]) => [key, key === 'once' ? item : omitField(item)]));
    };
    expect(sample.some((it) => hasOtherVerdicts(it, omitField(it.tools), omitField(it.options)))).toBe(true);
  });

  it.each([
    ['anyOf', ({ anyOf }) => anyOf],
    ['allOf', ({ allOf }) => allOf],
    ['<user>', ({ tool }) => tool === '<user>'],
    ['since a user message', ({ since }) => since?.includes('<user>')],
    ['since a call with the same value', ({ since }) => since?.some((item) => item.same)],
    ['a case', ({ tool }) => tool?.includes('.')],
    ['the whole input', ({ same }) => same === '*'],
    ['a limit of several tools', ({ id }) => id === 'common'],
    ["attempts: 'failed'", ({ attempts }) => attempts === 'failed'],
    ['* in an output path', ({ same }) => same?.to],
  ])('violate a rule with %s', (_, test) => {
    expect(verdicts.flatMap(({ failures }) => failures).some(({ rule }) => test(rule.definition))).toBe(true);
  });
});

/** Whether the conversation of `scenario` has other verdicts or obligations under `tools` and `options`. */
function hasOtherVerdicts(scenario, tools, options) {
  const model = new ReferenceModel(tools, options, features);
  const summarize = (calls) =>
    calls.map(({ reports, ran, waitsFor }) => `${reports[0]?.reason} ${ran} ${waitsFor.length}`).join();
  const differs = ({ verdicts }) => summarize(model.step(verdicts.map(({ script }) => script))) !== summarize(verdicts);
  return scenario.turns.some(({ time, message, steps, obligations }) => {
    model.startTurn(time, message);
    return steps.some(differs) || model.getObligations().length !== obligations.length;
  });
}
