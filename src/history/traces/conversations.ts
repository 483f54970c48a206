import type { Span } from './span.js';
import { isCall, isToolSpan } from './steps.js';

/** The spans of one conversation, by the request that they are part of. Both are in the order that they began. */
export interface TracedConversation {
  /** The conversation's id, or else its trace's. A subagent's is its parent's, with the tool that started it. */
  readonly id: string;
  readonly requests: readonly Span[][];
}

const createKey = (trace: string, id: string | undefined): string => `${trace}/${id}`;

/**
 * Groups related spans into conversations. There may be several, since a subagent has its own messages
 * and one trace may serve several conversations.
 *
 * @param id The conversation id or trace id that they share.
 */
export function groupConversations(allSpans: readonly Span[], id: string): TracedConversation[] {
  // An exporter that retries sends a span twice.
  const byId = new Map(allSpans.map((span) => [createKey(span.trace, span.id), span]));
  const spans = [...byId.values()].sort((a, b) => a.start - b.start || b.end - a.end);
  const parents = findParents(spans, byId);
  const wrappers = new Set(
    spans.filter((span) => isDuplicateOfParent(span, parents.get(span))).map((item) => parents.get(item)),
  );
  // Without request spans, a subagent shows only as a response with calls under a tool.
  const subagentTools = new Set<Span | undefined>(
    spans
      .filter(({ operation }) => operation.kind === 'response' && operation.events.some(isCall))
      .map((span) => listAncestors(span, parents).find(isToolSpan)),
  );

  const conversations = new Map<string, { id: string; requests: Map<Span | string, Span[]> }>();
  for (const span of spans) {
    const { operation } = span;
    if (wrappers.has(span) || ('referencedTools' in operation && !operation.referencedTools.length)) continue;
    const ancestors = listAncestors(span, parents);
    const requestIndex = ancestors.findIndex((item) => item.operation.kind === 'request');
    // A tool's body that runs an agent, or asks a model, has started a conversation of its own.
    const parentTool =
      requestIndex < 0 && operation.kind !== 'response'
        ? ancestors.slice(1).find((item) => subagentTools.has(item))
        : ancestors.slice(operation.kind === 'response' ? 0 : requestIndex).find(isToolSpan);
    const name = ancestors.find((item) => item.conversation)?.conversation ?? id;
    const { requests } = conversations.getOrInsertComputed(createKey(name, parentTool?.id), () => ({
      id: parentTool?.operation.kind === 'tool' ? `${name}, in ${parentTool.operation.tool}` : name,
      requests: new Map(),
    }));
    requests.getOrInsertComputed(ancestors[requestIndex] ?? span.trace, () => []).push(span);
  }
  return [...conversations.values()].map(({ id, requests }) => ({ id, requests: [...requests.values()] }));
}

/** If a parent span was dropped, a request's parent is the enclosing tool span, and any other's the enclosing request. */
function findParents(spans: readonly Span[], byId: ReadonlyMap<string, Span>): Map<Span, Span | undefined> {
  const parents = new Map<Span, Span | undefined>();
  let open: Span[] = [];
  for (const span of spans) {
    open = open.filter(({ end }) => end >= span.start);
    const kind = span.operation.kind === 'request' ? 'tool' : 'request';
    const encloses = ({ trace, operation, end }: Span) =>
      trace === span.trace && operation.kind === kind && end >= span.end;
    if (span.parent) parents.set(span, byId.get(createKey(span.trace, span.parent)) ?? open.findLast(encloses));
    if (span.operation.kind === 'request' || span.operation.kind === 'tool') open.push(span);
  }
  return parents;
}

/** Whether two libraries have traced the same operation, one inside the other. */
function isDuplicateOfParent({ operation }: Span, parent: Span | undefined): boolean {
  const outer = parent?.operation;
  if (operation.kind === 'tool' && outer?.kind === 'tool')
    return operation.tool === outer.tool && operation.callId === outer.callId;
  return operation.kind === 'response' && outer?.kind === 'response';
}

/** A span and its ancestors, the nearest first. */
function listAncestors(span: Span, parents: ReadonlyMap<Span, Span | undefined>): Span[] {
  const ancestors = new Set([span]);
  for (const member of ancestors) ancestors.add(parents.get(member) ?? span);
  return [...ancestors];
}
