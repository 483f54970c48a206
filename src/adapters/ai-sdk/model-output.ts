// A later request reads a call's result from the messages. Where that would read differently, a note goes beside it.

import { classifyOutput, readInput } from '../../engine/outcome.js';
import { getFactWrites } from '../../engine/remember.js';
import { isUnfinished, type ModelOutput } from '../../history/model-messages.js';
import type { Note } from '../../replay/transcript.js';
import type { Tool } from '../../rules/rule.js';
import { toCanonicalJson, toJson } from '../../support/json.js';
import { getSdkTool } from './sdk-tool.js';

/** The SDK's model output for a tool that has no `toModelOutput`. */
export const toDefaultModelOutput = (output: unknown): ModelOutput =>
  typeof output === 'string' ? { type: 'text', value: output } : { type: 'json', value: toJsonValue(output) };

function toJsonValue(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value) ?? 'null');
  } catch {
    // A BigInt becomes its digits. A cycle is left for the SDK to refuse, as it would without the guard.
    return tryOrDefault(() => JSON.parse(toJson(value) as string), value);
  }
}

/** The input that ran, under the one that the model made, where a wrapper has changed it. */
export const changedInputs = new WeakMap<object, unknown>();

/** Adds the real outcome in `providerOptions`, which the model never gets. It omits values that `toModelOutput` hid. */
export function addNote(tool: Tool, modelInput: unknown, output: unknown, modelOutput: ModelOutput): ModelOutput {
  const input = changedInputs.get(modelInput as object) ?? modelInput;
  const changed = changedInputs.has(modelInput as object) ? readInput(tool, input) : undefined;
  const ran = changed && { subjects: changed.targets, values: changed.values ?? {} };
  if (!ran && output === modelOutput.value && typeof output !== 'object') return modelOutput;
  if (isUnfinished(output)) return attachNote(modelOutput, { status: 'doubt' });
  const hasCustomOutput = !!getSdkTool(tool).toModelOutput;
  const recordedOutput = hasCustomOutput ? toJsonValue(modelOutput.value) : modelOutput.value;
  const [real, read] = [output, recordedOutput].map((value) => {
    const { outcome: status, cases, values, next } = classifyOutput(tool, input, value);
    return { status, cases, values, next };
  });
  const serializeFacts = (value: unknown): string =>
    tryOrDefault(() => toCanonicalJson(hasCustomOutput ? value : getFactWrites(tool, input, value, [])) ?? '', '');
  const hidden = !!tool.definition.remember && serializeFacts(output) !== serializeFacts(recordedOutput);
  const isEquivalent = !modelOutput.type.startsWith('error-') && JSON.stringify(real) === JSON.stringify(read);
  if (isEquivalent && !hidden && !ran) return modelOutput;

  const isVisible = !hasCustomOutput || JSON.stringify(real?.values) === JSON.stringify(read?.values);
  const note: Note = {
    status: 'doubt',
    ...real,
    values: isVisible ? real?.values : undefined,
    ran,
    hidden: hidden || undefined,
  };
  return attachNote(modelOutput, note);
}

const attachNote = (modelOutput: ModelOutput, note: Note): ModelOutput => ({
  ...modelOutput,
  providerOptions: { ...modelOutput.providerOptions, toolroute: toJsonValue(note) as Record<string, unknown> },
});

function tryOrDefault<T>(operation: () => T, fallback: T): T {
  try {
    return operation();
  } catch {
    return fallback;
  }
}
