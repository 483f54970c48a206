// The part of the reducer that updates the slices of state that rules own.

import type { RuleTarget, SliceEvent } from '../rules/rule.js';
import type { ReduceContext } from './remember.js';
import { setIfAbsent } from './state.js';

export function reduceSlices({ state, step }: ReduceContext, { reducers }: RuleTarget, event: SliceEvent): void {
  for (const [key, reduceSlice] of reducers) {
    const slice = state.slices.get(key);
    if (step) step.slicesBefore = setIfAbsent(step.slicesBefore, key, slice);
    state.slices.set(key, reduceSlice(slice, event));
  }
}
