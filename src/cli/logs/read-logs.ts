import { once } from 'node:events';
import { groupConversations } from '../../history/traces/conversations.js';
import { readSpanEvents } from '../../history/traces/events.js';
import { countMissing } from '../../history/unread-calls.js';
import { formatCount } from '../../offline/format.js';
import { toSingleLine } from '../../reporting/violation.js';
import { getErrorDetail } from '../../support/errors.js';
import type { Io } from '../command.js';
import { loadCustomReader, runCustomReader } from './custom-reader.js';
import { findLogs } from './files.js';
import { parseFile } from './parse-file.js';
import { Progress } from './progress.js';
import { type LogListener, RecordReader } from './record-reader.js';
import { describeSource, type Source, truncateId } from './source.js';
import { SpanStore } from './span-store.js';
import type { ValueListener } from './value-parser.js';

export interface Problem extends Source {
  readonly message: string;
}

export interface Problems {
  count: number;
  /** The first of them. Every one is written to standard error. */
  readonly examples: Problem[];
}

const MAX_PROBLEM_EXAMPLES = 100;

/** Streams the conversations of some logs. A malformed record is reported, and reading continues after it. */
export async function readLogs(
  paths: readonly string[],
  readerModule: string | undefined,
  io: Io,
  onConversation: LogListener['onConversation'],
): Promise<Problems> {
  const { files, skipped, bytes } = findLogs(paths);
  const customReader = readerModule === undefined ? undefined : await loadCustomReader(readerModule);
  if (skipped.length) {
    io.stderr.write(
      `Left out ${formatCount(skipped.length, 'file')} not named as JSON, such as ${toSingleLine(`${skipped[0]}`)}.\n`,
    );
  }
  const progress = new Progress(io.stderr, bytes);
  const problems: Problems = { count: 0, examples: [] };
  // Only logs with spans need a store, and so a writable temporary directory.
  let traces: { readonly store: SpanStore; readonly first: Source } | undefined;
  const listener: LogListener = {
    onConversation(conversation, source) {
      const missing = countMissing(conversation.events);
      onConversation(conversation, source);
      if (!missing) return;
      listener.onProblem(
        `It lacks the call of ${formatCount(missing, 'result')}, so it is not the whole conversation.`,
        source,
      );
    },
    onSpans(spans, source) {
      traces ??= { store: new SpanStore(), first: { file: source.file, line: source.line } };
      traces.store.add(spans, source);
    },
    onProblem(message, source) {
      if (problems.count++ < MAX_PROBLEM_EXAMPLES) problems.examples.push({ ...source, message });
      progress.clear();
      io.stderr.write(`${describeSource(source)}: ${toSingleLine(message)}\n`);
    },
  };

  async function* parseWithProgress(file: string, target: ValueListener): AsyncGenerator<void> {
    for await (const byteCount of parseFile(file, io.stdin, target)) {
      progress.advance(byteCount);
      await waitForDrain(io);
      yield;
    }
  }

  try {
    for (const file of files) {
      const records = new RecordReader(file === '-' ? '<stdin>' : file, listener);
      if (customReader) await runCustomReader(customReader, (target) => parseWithProgress(file, target), records);
      else await Array.fromAsync(parseWithProgress(file, records));
      records.end();
    }
    if (traces && !(await readTraces(traces.store, io, listener))) {
      listener.onProblem(
        'No span is of a model or a tool, in the conventions of the AI SDK, GenAI or OpenInference.',
        traces.first,
      );
    }
  } finally {
    traces?.store.close();
    progress.clear();
  }
  return problems;
}

/** Passes each conversation in `store` to `listener`, and returns whether there was any. */
async function readTraces(store: SpanStore, io: Io, listener: LogListener): Promise<boolean> {
  let hasConversation = false;
  const reportErrors = (source: Source, action: () => void): void => {
    try {
      action();
    } catch (error) {
      hasConversation = true;
      listener.onProblem(getErrorDetail(error), source);
    }
  };
  for (const { source, read } of store.listGroups()) {
    reportErrors(source, () => {
      for (const traced of groupConversations(read(), source.id)) {
        const own = { ...source, id: truncateId(traced.id) };
        hasConversation = true;
        reportErrors(own, () => listener.onConversation({ events: readSpanEvents(traced) }, own));
      }
    });
    await waitForDrain(io);
  }
  return hasConversation;
}

async function waitForDrain({ stdout, stderr }: Io): Promise<void> {
  for (const output of [stdout, stderr]) if (output.writableNeedDrain) await once(output, 'drain');
}
