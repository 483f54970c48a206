// `generations.json` of `@ai-sdk/devtools`. Each of its steps is a model call, with its prompt and its output.

import { asFields, asName, asObjects, type Fields, throwInputError, tryParseJson } from '../input.js';
import { readStep } from '../steps.js';
import { isCallReason } from '../unread-calls.js';
import { parseTime, type ResponseOperation, type Span } from './span.js';

export const isDevTools = ({ runs, steps }: Fields): boolean => Array.isArray(runs) && Array.isArray(steps);

export function readDevTools({ steps }: Fields): Span[] {
  // The middleware gives one run id to every call of a wrapped model, so a run may hold several conversations.
  const traceIds = new Map<string, string>();
  return asObjects(steps, 'steps').map((step) => {
    const runId = asName(step.run_id, 'run_id');
    const prompt = asObjects(asFields(tryParseJson(step.input), "A step's input").prompt, 'prompt');
    const key = JSON.stringify([runId, prompt.find(({ role }) => role === 'user')]);
    if (!traceIds.has(key) || !prompt.some(({ role }) => role === 'assistant')) {
      traceIds.set(key, step.step_number === 1 ? runId : `${runId}/${step.step_number}`);
    }
    const start = parseTime(step.started_at);
    return {
      trace: traceIds.get(key) as string,
      id: asName(step.id, "A step's id"),
      start,
      end: start + Number(step.duration_ms ?? 0),
      operation: readOutput(tryParseJson(step.output ?? {}) ?? throwInputError("A step's output is not valid JSON.")),
      prompt: JSON.stringify(prompt),
    };
  });
}

function readOutput(output: unknown): ResponseOperation {
  const { content, toolCalls, finishReason } = asFields(output, "A step's output");
  // A stream has its calls in `toolCalls`, and its `content` holds the provider's results and files.
  const parts = [...asObjects(toolCalls, 'toolCalls'), ...asObjects(content, 'content')];
  return {
    kind: 'response',
    events: readStep({ content: parts.map(toStepPart) }),
    madeCalls: isCallReason(Object(finishReason).unified ?? finishReason),
  };
}

/** The telemetry integration records the SDK's parts. The middleware records the provider's, which this converts. */
function toStepPart(part: Fields): Fields {
  if (part.type === 'tool-call' && typeof part.input === 'string' && !part.invalid) {
    const input = tryParseJson(part.input.trim() || '{}');
    return { ...part, input, invalid: input === undefined };
  }
  if (part.type !== 'tool-result' || !('result' in part)) return part;
  return part.isError ? { ...part, type: 'tool-error', error: part.result } : { ...part, output: part.result };
}
