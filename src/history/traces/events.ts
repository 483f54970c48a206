import type { ResultEvent, TranscriptEvent } from '../../replay/transcript.js';
import { isFields, throwInputError, tryParseJson } from '../input.js';
import { fromLangChain } from '../langchain.js';
import { createCallEvent, createResultEvent, STEP } from '../results.js';
import { readTrajectory } from '../trajectory.js';
import { containsCall } from '../unread-calls.js';
import type { TracedConversation } from './conversations.js';
import { groupSteps, isCall, type ToolSpan, type TracedRequest, type TracedStep } from './steps.js';

/** OpenTelemetry for JavaScript rounds a span's start down to a millisecond, and not its length. */
const ROUNDING_MS = 1;

/**
 * The events of a traced conversation. Response spans give the calls, and tool spans their results. Prompts add the
 * user's messages, the results of calls that had no span, and what came before the first span.
 */
export function readSpanEvents({ requests }: TracedConversation): TranscriptEvent[] {
  const timeline = new Timeline();
  for (const spans of requests) timeline.addRequest(groupSteps(spans));

  const calledTools = new Set(timeline.events.filter(isCall).map(({ tool }) => tool));
  for (const { operation } of requests.flat()) {
    const unread = 'referencedTools' in operation && operation.referencedTools.find((tool) => !calledTools.has(tool));
    if (unread) throwInputError(`A span refers to a call of '${unread}', and no span that can be read here has it.`);
  }
  return timeline.events;
}

class Timeline {
  readonly events: TranscriptEvent[] = [];
  /** The ids of calls that have no result yet. A span and a prompt may both have it, and only the first counts. */
  readonly #unsettledIds = new Set<string | undefined>();
  /** The tool spans whose calls have been added, and not their results. */
  #running: { readonly span: ToolSpan; readonly id: string | undefined }[] = [];
  #hasCalls = false;

  addRequest({ leadingTools, steps }: TracedRequest): void {
    // A request that calls nothing may be auxiliary, such as generating a title, so its prompt is no user message.
    const hasCalls = steps.some(({ response, unlisted }) => unlisted.length || response.operation.events.some(isCall));
    if (!steps.length && leadingTools.length) {
      this.#add({ type: 'user', time: leadingTools[0]?.start });
      this.#addUnlisted(leadingTools, false);
    }
    for (const [index, step] of steps.entries()) {
      const { prompt, start } = step.response;
      const history = readPrompt(prompt);
      const newEvents = history && this.#addHistory(history);
      if (!index) this.#addUnlisted(leadingTools, false);
      this.#addResults(newEvents ?? [], start);
      // Within a request, a prompt with no call is one that was pruned, and its user message is the old one.
      const texts = newEvents?.flatMap((event) => (event.type === 'user' ? [event.text] : []));
      const hasNewUserMessage = texts?.length && (!index || history?.some(isCall));
      if (hasCalls && (newEvents ? hasNewUserMessage : !index && !leadingTools.length))
        this.#add({ type: 'user', time: start, text: texts?.includes(undefined) ? undefined : texts?.join('\n') });
      this.#addStep(step);
    }
    this.#addResults([], Number.POSITIVE_INFINITY);
  }

  /** Returns the events of `prompt` after its last call. It adds the earlier ones if this is the first prompt. */
  #addHistory(prompt: readonly TranscriptEvent[]): readonly TranscriptEvent[] {
    const last = prompt.findLastIndex(isCall);
    const history = this.#hasCalls ? [] : prompt.slice(0, last + 1);
    for (const event of history) this.#add(isCall(event) ? { ...event, earlier: true } : event);
    return prompt.slice(last + 1);
  }

  #addStep({ response: { operation, end }, listed, unlisted }: TracedStep): void {
    const isListed = operation.events.some(isCall);
    if (operation.madeCalls && !isListed && !unlisted.length) {
      throwInputError('A response made calls that no span records. Turn on the recording of outputs.');
    }
    this.#add(STEP);
    for (const event of operation.events) {
      const span = listed.get(event);
      if (isCall(event)) {
        this.#add({ ...event, input: span?.operation.input ?? event.input, time: span?.start ?? end });
        if (span) this.#running.push({ span, id: event.id });
      } else if (event.type === 'result') this.#add({ ...event, time: end });
    }
    this.#addUnlisted(unlisted, !isListed);
  }

  /** Adds tool spans that no response lists. Unless they are of one response, those that overlap are one step. */
  #addUnlisted(tools: readonly ToolSpan[], isOneStep: boolean): void {
    for (const span of tools) {
      const { tool, callId: id, input } = span.operation;
      if (id === undefined || !this.#unsettledIds.has(id)) {
        if (!isOneStep && this.#endSpans([], span.start)) this.#add(STEP);
        this.#add({ ...createCallEvent(tool, id, input), time: span.start });
      }
      this.#running.push({ span, id });
    }
  }

  /** Adds the results that the model had at `time`, and marks the other calls as running. */
  #addResults(newEvents: readonly TranscriptEvent[], time: number): void {
    const toolEvents = newEvents.filter((event): event is ResultEvent => event.type === 'result');
    this.#endSpans(toolEvents, time);
    const runningIds = new Set(this.#running.map(({ id }) => id));
    for (const event of toolEvents) if (this.#unsettledIds.has(event.id) && !runningIds.has(event.id)) this.#add(event);
    for (const { span, id } of this.#running)
      this.#add(createResultEvent(span.operation.tool, id, { kind: 'running' }));
  }

  /** Adds the results of spans that ended by `time`. Returns whether any did, or none is running. */
  #endSpans(toolEvents: readonly ResultEvent[], time: number): boolean {
    const hasEnded = ({ span }: { span: ToolSpan }): boolean => span.end < time + ROUNDING_MS;
    const ended = this.#running.filter(hasEnded);
    this.#running = this.#running.filter((item) => !hasEnded(item));
    for (const { span, id } of ended) {
      const { tool, recordedResult, lacksErrorFlag } = span.operation;
      const shown =
        recordedResult.kind === 'unrecorded' ? toolEvents.find((event) => event.id === id)?.recordedResult : undefined;
      this.#add({ ...createResultEvent(tool, id, shown ?? recordedResult, lacksErrorFlag), time: span.end });
    }
    return ended.length > 0 || !this.#running.length;
  }

  #add(event: TranscriptEvent): void {
    this.#hasCalls ||= isCall(event);
    if (isCall(event)) this.#unsettledIds.add(event.id);
    else if (event.type === 'result' && event.recordedResult.kind !== 'running') this.#unsettledIds.delete(event.id);
    this.events.push(event);
  }
}

/** A prompt's events, or `undefined` if it was not recorded, was truncated or is not a list of messages. */
function readPrompt(json: string | undefined): TranscriptEvent[] | undefined {
  const prompt = tryParseJson(json);
  const messages = isFields(prompt) ? (prompt.messages ?? prompt.contents ?? prompt.input) : prompt;
  const isMessage = (item: unknown): boolean => isFields(item) && (item.role !== undefined || !!fromLangChain(item));
  if (Array.isArray(messages) && messages.some(isMessage)) return readTrajectory(messages);
  if (containsCall(prompt)) throwInputError("A span's prompt has calls in a form that can't be read here.");
  return undefined;
}
