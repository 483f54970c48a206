// Applies `remember`. A result is applied as soon as it arrives, yet the facts always follow the model's order of calls.

import type { CompiledPolicy } from '../policy/compile.js';
import { type FactLayer, openFacts } from '../rules/facts.js';
import type { Tool } from '../rules/rule.js';
import { throwError } from '../support/errors.js';
import { invokeSync } from '../support/invoke-sync.js';
import { type RememberedResult, type RunState, type StepState, setIfAbsent } from './state.js';

const MAX_WRITE_LENGTH = 1_000_000;

export interface ReduceContext {
  readonly policy: CompiledPolicy;
  readonly state: RunState;
  readonly serverFacts?: FactLayer | undefined;
  /** The step whose journal records the change. Absent when an event is applied again to a newer state. */
  readonly step?: StepState | undefined;
}

/** The facts that `remember` writes for a result, given those in `layers`. It throws what `remember` throws. */
export function getFactWrites({ definition }: Tool, input: unknown, output: unknown, layers: FactLayer[]): FactLayer {
  const writes: FactLayer = new Map();
  if (definition.remember) invokeSync(definition.remember, output, openFacts(layers, writes), input);
  let length = 0;
  for (const [key, json = ''] of writes) {
    length += key.length + json.length;
    if (length > MAX_WRITE_LENGTH) {
      throwError(`remember() wrote more than ${MAX_WRITE_LENGTH} characters, in the table '${JSON.parse(key)[0]}'.`);
    }
  }
  return writes;
}

/** The results of the calls after `index` in a step, in order. */
export const getLaterResults = ({ remembered }: StepState, index: number): RememberedResult[] =>
  remembered.slice(index + 1).filter(Boolean);

/** A layer that undoes `results`, or `undefined` if there are none or another step has since changed a fact that they wrote. */
export function getUndoLayer(results: readonly RememberedResult[], facts: FactLayer): FactLayer | undefined {
  if (!results.length) return undefined;
  const expected = new Map(results.flatMap(({ writes }) => [...writes]));
  if (expected.entries().some(([key, json]) => facts.get(key) !== json)) return undefined;
  return new Map(results.toReversed().flatMap(({ previousValues }) => [...previousValues]));
}

/** Applies one result before those in `overtakenBy`. If its `remember` throws, so does this, and nothing changes. */
export function applyRemember(
  context: ReduceContext,
  result: Pick<RememberedResult, 'tool' | 'index' | 'input' | 'output'>,
  overtakenBy: readonly RememberedResult[] = [],
): void {
  const { policy, state, step, serverFacts } = context;
  const undo = getUndoLayer(overtakenBy, state.facts);

  function getWrites({ tool, input, output }: typeof result, overlay?: FactLayer): FactLayer {
    const layers = [serverFacts, overlay, state.facts].filter((layer) => !!layer);
    return getFactWrites(policy.tools.get(tool) as Tool, input, output, layers);
  }
  function commitWrites(source: typeof result, writes: FactLayer): void {
    const previousValues = writeFacts(context, writes);
    if (step) step.remembered[source.index] = { ...source, writes, previousValues };
  }

  const writes = getWrites(result, undo);
  if (undo) writeFacts(context, undo);
  commitWrites(result, writes);
  for (const later of undo ? overtakenBy : []) {
    try {
      commitWrites(later, getWrites(later));
    } catch {
      // Its call has already succeeded.
      commitWrites(later, later.writes);
    }
  }
}

/** Returns the values that it replaced. */
function writeFacts({ state: { facts }, step }: ReduceContext, writes: FactLayer): FactLayer {
  const previousValues: FactLayer = new Map();
  for (const [key, json] of writes) {
    previousValues.set(key, facts.get(key));
    if (step) step.factsBefore = setIfAbsent(step.factsBefore, key, facts.get(key));
    if (json) facts.set(key, json);
    else facts.delete(key);
  }
  return previousValues;
}
