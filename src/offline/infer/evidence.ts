import { getCallPosition } from '../../engine/evaluate.js';
import { isRunning } from '../../engine/state.js';
import { isFields } from '../../history/input.js';
import { compilePolicy } from '../../policy/compile.js';
import { parseResultText } from '../../replay/read-result.js';
import { Replay, type Verdict } from '../../replay/replay.js';
import type { CallEvent, RecordedResult, TranscriptEvent } from '../../replay/transcript.js';
import { Counter } from '../counter.js';
import { normalizeResults, type ResultOptions } from '../normalize-results.js';
import { OrderedSet, PredecessorCounter } from './predecessors.js';

/** What the logs show of one tool. Every count but `last` is of its calls. */
export interface Usage {
  calls: number;
  /** Calls made before anything had succeeded. */
  first: number;
  /** Conversations that ended with this tool as the position. */
  last: number;
  /** The tools that it followed, as the position or within its step. */
  readonly after: Counter;
  /** The positions that it followed across a user message. An entry may follow those anyway. */
  readonly afterUser: Counter;
  /** The tools that had succeeded in an earlier step. */
  readonly earlier: PredecessorCounter;
  /** For each field of its input, where an earlier success had the same value: JSON of `[tool, path]`. */
  readonly bindings: Map<string, PredecessorCounter>;
}

/** The tools and values of the successes in a conversation's earlier steps. */
interface SuccessHistory {
  readonly tools: OrderedSet;
  /** For each value, the JSON of each `[tool, path]` that had it. */
  readonly values: Map<unknown, OrderedSet>;
}

/** Counts what conversations did, with positions and steps as the engine sees them. */
export class Evidence {
  readonly tools = new Map<string, Usage>();
  conversations = 0;

  add(recorded: readonly TranscriptEvent[], options: ResultOptions = {}): void {
    this.conversations++;
    const { events, results } = normalizeResults(recorded, () => false, options);
    const names = new Set(events.flatMap((event) => (event.type === 'call' ? event.tool : [])));
    if (!names.size) return;
    // Each tool has `nextAllowed` and no other rule. The verdicts are not read.
    const policy = compilePolicy(
      [...names].map((name) => ({ name, nextAllowed: [], entry: true })),
      'warn',
      true,
    );
    const history: SuccessHistory = { tools: new OrderedSet(), values: new Map() };
    const succeeded: CallEvent[] = [];
    let step: string | undefined;

    const { state } = new Replay(policy, {
      onResult(event, { outcome }) {
        if (outcome === 'succeeded') succeeded.push(event);
      },
      onVerdict: (verdict) => {
        const { event, call } = verdict;
        if (call.step !== step)
          for (const one of succeeded.splice(0)) addSuccess(history, one, results.get(one)?.recordedResult);
        step = call.step;
        // A call that a trace shows only as history counts too, since later calls are evaluated against it.
        const usage = this.#getUsage(event.tool);
        countOrder(usage, verdict);
        countPredecessors(usage, event, history);
      },
    }).apply(events);
    if (state.position.prev !== null) this.#getUsage(state.position.prev).last++;
  }

  #getUsage(tool: string): Usage {
    return this.tools.getOrInsertComputed(tool, () => ({
      calls: 0,
      first: 0,
      last: 0,
      after: new Counter(),
      afterUser: new Counter(),
      earlier: new PredecessorCounter(),
      bindings: new Map(),
    }));
  }
}

/** Counts each tool that a call would have to be allowed to follow. */
function countOrder(usage: Usage, { call, context }: Verdict): void {
  const { prev, reopened } = call.position;
  const running = [...context.state.openCalls.values()].filter((other) => isRunning(other, context.now));
  const followed = new Set([...context.step.calls, ...running].map(({ tool }) => tool));
  const current = getCallPosition(context, call);
  if (current !== call.position && current.prev !== null) followed.add(current.prev);

  usage.calls++;
  if (prev === null) usage.first++;
  else if (!reopened) followed.add(prev);
  else if (!followed.has(prev)) usage.afterUser.add(prev);
  for (const tool of followed) usage.after.add(tool);
}

function countPredecessors({ earlier, bindings }: Usage, { input }: CallEvent, history: SuccessHistory): void {
  earlier.addCall(history.tools);
  for (const [field, value] of listIdentifiers(input)) {
    const sources = history.values.get(value);
    if (sources) bindings.getOrInsertComputed(field, () => new PredecessorCounter()).addCall(sources);
  }
}

function addSuccess(
  history: SuccessHistory,
  { tool: toolName, input }: CallEvent,
  recordedResult: RecordedResult | undefined,
): void {
  // An output with the guard's note on it is read from the note alone.
  const returned = recordedResult?.kind === 'returned' && !recordedResult.note ? recordedResult.output : undefined;
  const output = recordedResult?.kind === 'text' ? parseResultText(recordedResult.text) : returned;
  history.tools.add(toolName);
  for (const [side, source] of Object.entries({ input, output })) {
    for (const [field, value] of listIdentifiers(source)) {
      history.values
        .getOrInsertComputed(value, () => new OrderedSet())
        .add(JSON.stringify([toolName, `${side}.${field}`]));
    }
  }
}

/** The fields that could be identifiers, and that a rule's path can reach. */
const listIdentifiers = (source: unknown): [field: string, value: unknown][] =>
  Object.entries(isFields(source) ? source : {}).filter(
    ([field, value]) => /^[^.]+$/.test(field) && (typeof value === 'number' || (typeof value === 'string' && value)),
  );
