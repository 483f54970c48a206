import type { CallEvent, TranscriptEvent } from '../../replay/transcript.js';
import type { ResponseOperation, Span, ToolOperation } from './span.js';

export type ResponseSpan = Span & { readonly operation: ResponseOperation };
export type ToolSpan = Span & { readonly operation: ToolOperation };

/** A model's response, and the tool spans that resulted from it. */
export interface TracedStep {
  readonly response: ResponseSpan;
  /** The span of each call that the response lists, if it ran. */
  readonly listed: Map<TranscriptEvent, ToolSpan>;
  readonly unlisted: ToolSpan[];
}

export interface TracedRequest {
  /** The tool spans before any response: of calls that were approved since the last request, or all if none is traced. */
  readonly leadingTools: ToolSpan[];
  readonly steps: TracedStep[];
}

export const isCall = (event: TranscriptEvent): event is CallEvent => event.type === 'call';

export const isToolSpan = (span: Span): span is ToolSpan => span.operation.kind === 'tool';

/** Groups the spans of one request, which are sorted by start time, into steps. */
export function groupSteps(spans: readonly Span[]): TracedRequest {
  const steps = spans
    .filter((span): span is ResponseSpan => span.operation.kind === 'response')
    // Of responses that began in the same millisecond, the later has the longer prompt.
    .sort((a, b) => a.start - b.start || (a.prompt?.length ?? 0) - (b.prompt?.length ?? 0))
    .map((response): TracedStep => ({ response, listed: new Map(), unlisted: [] }));
  const tools = new Set(spans.filter(isToolSpan));

  for (const [index, { response, listed }] of steps.entries()) {
    const until = steps[index + 1]?.response.start ?? Number.POSITIVE_INFINITY;
    for (const call of response.operation.events.filter(isCall)) {
      for (const tool of tools) {
        if (tool.start > until) break;
        if (tool.start < response.start || !matchesCall(tool, call)) continue;
        listed.set(call, tool);
        tools.delete(tool);
        break;
      }
    }
  }
  return { leadingTools: assignUnlistedTools(tools, steps), steps };
}

const matchesCall = ({ operation }: ToolSpan, { tool, id }: CallEvent): boolean =>
  operation.tool === tool && (operation.callId === undefined || id === undefined || operation.callId === id);

/**
 * Adds each tool's span to its step, and returns those that have none. A tool's span is under its response's, or beside
 * it under a step's. Failing that, it began after it.
 */
function assignUnlistedTools(tools: Iterable<ToolSpan>, steps: readonly TracedStep[]): ToolSpan[] {
  const related = new Map<string | undefined, TracedStep[]>();
  for (const step of steps) {
    for (const id of [step.response.id, step.response.parent]) related.getOrInsertComputed(id, () => []).push(step);
  }
  const leadingTools: ToolSpan[] = [];
  let startedCount = 0;
  for (const tool of tools) {
    while ((steps[startedCount]?.response.start ?? tool.start) < tool.start) startedCount++;
    const [first, second] = related.get(tool.parent) ?? [];
    const step = first && !second && first.response.start <= tool.start ? first : steps[startedCount - 1];
    (step?.unlisted ?? leadingTools).push(tool);
  }
  return leadingTools;
}
