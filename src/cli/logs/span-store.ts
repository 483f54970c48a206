import type { Span } from '../../history/traces/span.js';
import { checkSize } from './limits.js';
import { type ByteRange, ScratchFile } from './scratch-file.js';
import type { Source } from './source.js';

/** The spans that one record had of one trace. Each points to the one before, so that memory holds only the last. */
interface Batch {
  readonly before: ByteRange | undefined;
  readonly spans: readonly (Omit<Span, 'prompt'> & { readonly promptRange: ByteRange | undefined })[];
}

interface Trace {
  readonly file: string;
  readonly line: number;
  conversation: string | undefined;
  last: ByteRange | undefined;
}

/** The traces that have one conversation id, or one trace that has none. */
export interface SpanGroup {
  readonly source: Source & { readonly id: string };
  read(): Span[];
}

/** Keeps spans on disk until all have been read, since those of one conversation may be anywhere in the logs. */
export class SpanStore {
  readonly #traces = new Map<string, Trace>();
  readonly #scratch = new ScratchFile();

  add(spans: readonly Span[], { file, line }: Source): void {
    const byTrace = new Map<string, Span[]>();
    for (const span of spans) byTrace.getOrInsertComputed(span.trace, () => []).push(span);
    for (const [id, own] of byTrace) {
      const trace = this.#traces.getOrInsertComputed(id, () => ({
        file,
        line,
        conversation: undefined,
        last: undefined,
      }));
      trace.conversation ??= own.find((span) => span.conversation)?.conversation;
      const storedSpans = own.map(({ prompt, ...span }) => ({
        ...span,
        promptRange: prompt ? this.#scratch.write(prompt) : undefined,
      }));
      trace.last = this.#scratch.write(JSON.stringify({ before: trace.last, spans: storedSpans } satisfies Batch));
    }
  }

  /** In the order that they were first seen. */
  *listGroups(): Generator<SpanGroup> {
    const byConversation = new Map<string, Trace[]>();
    for (const trace of this.#traces.values()) {
      if (trace.conversation) byConversation.getOrInsertComputed(trace.conversation, () => []).push(trace);
    }
    for (const [id, trace] of this.#traces) {
      const { file, line, conversation } = trace;
      const traces = (conversation && byConversation.get(conversation)) || [trace];
      if (traces[0] === trace)
        yield { source: { file, line, id: conversation ?? id }, read: () => this.#readSpans(traces) };
    }
  }

  close(): void {
    this.#scratch.close();
  }

  #readSpans(traces: readonly Trace[]): Span[] {
    const batches: Span[][] = [];
    let size = 0;
    for (const trace of traces) {
      for (let range = trace.last; range;) {
        size += range[1];
        checkSize(size);
        const { before, spans } = JSON.parse(this.#scratch.read(range)) as Batch;
        batches.push(spans.map((span) => this.#withPrompt(span)));
        range = before;
      }
    }
    return batches.reverse().flat();
  }

  /** Each prompt repeats the conversation so far, so they are read one at a time. */
  #withPrompt({ promptRange, ...span }: Batch['spans'][number]): Span {
    return promptRange ? Object.defineProperty(span, 'prompt', { get: () => this.#scratch.read(promptRange) }) : span;
  }
}
