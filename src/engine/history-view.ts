import { type FactLayer, openFacts } from '../rules/facts.js';
import type { Position } from '../rules/graph.js';
import type { CallView, HistoryView } from '../rules/rule.js';
import { type EvaluationContext, findOpenCalls, isInDoubt } from './state.js';

export interface ViewOptions {
  readonly position: Position;
  readonly input?: unknown;
  readonly pendingCalls?: readonly CallView[];
  /** Whether to hide the outcomes of the context's step. */
  readonly isBeforeStep?: boolean;
  /** Overlays the stored facts. */
  readonly factsOverlay?: FactLayer | undefined;
  /** Calls in doubt to exclude. */
  readonly omittedCalls?: readonly CallView[];
}

export function createHistoryView(context: EvaluationContext, options: ViewOptions): HistoryView {
  const { state, step, now, serverFacts, lacksTable, userTexts, lacksText } = context;
  const { position, input, pendingCalls = [], isBeforeStep, omittedCalls } = options;
  const factsOverlay = isBeforeStep ? step.factsBefore : options.factsOverlay;
  const hasStepChanges = !isBeforeStep && step.countersBefore;
  return {
    position,
    now,
    input,
    pendingCalls,
    undatedSince: state.undatedSince ?? now,
    facts: (table) => openFacts([serverFacts, factsOverlay, state.facts].filter((layer) => !!layer))(table),
    getMissingData: (table) => (lacksTable?.(table) ? 'facts' : state.lacksFacts ? 'results' : undefined),
    getBuckets: (key) => (isBeforeStep && step.countersBefore?.get(key)) || (state.counters.get(key) ?? []),
    getSlice: (key) => (isBeforeStep && step.slicesBefore?.has(key) ? step.slicesBefore : state.slices).get(key),
    userTexts,
    lacksText,
    callsInDoubt: findOpenCalls(
      state,
      (call) => isInDoubt(call, now) && !(isBeforeStep && call.step === step.id) && !omittedCalls?.includes(call),
    ),
    beforeStep: hasStepChanges ? createHistoryView(context, { ...options, isBeforeStep: true }) : undefined,
  };
}
