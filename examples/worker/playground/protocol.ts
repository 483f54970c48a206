// The messages between the page and the sandbox. The visitor's code can forge a reply, so the page parses each one.
import * as z from 'zod/mini';
import { CallPreset, type Session } from './session.ts';

/** A request to the sandbox. Afterwards, each number posted to its port is a later `now` for the same session. */
export interface Job {
  /** Without one, the Worker is terminated. */
  readonly session?: Session;
  /** The page's clock, in Unix milliseconds. */
  readonly now?: number;
  /** Replaces the Worker with a new one that runs this script. */
  readonly script?: string | undefined;
}

const optionalString = z.optional(z.string());
const strings = z.array(z.string());
const size = { width: z.number(), height: z.number() };

/** `x` and `y` are its top left corner, and `lines` describe its rules. */
const GraphNode = z.object({ name: z.string(), lines: strings, x: z.number(), y: z.number(), ...size });
const GraphEdge = z.object({ from: z.string(), to: z.string(), isPrerequisite: z.boolean(), path: z.string() });
const GraphLayout = z.object({ left: z.number(), ...size, nodes: z.array(GraphNode), edges: z.array(GraphEdge) });

const SpanEvent = z.object({ name: z.string(), attributes: z.record(z.string(), z.string()) });

const CallResult = z.object({
  id: z.string(),
  tool: z.string(),
  label: z.string(),
  verdict: z.enum([
    ...(['ran', 'failed', 'in doubt', 'blocked', 'incomplete'] as const),
    ...(['asked', 'denied', 'dropped', 'invalid input', 'unknown tool'] as const),
  ]),
  /** Why its body ran although it violated a rule. */
  override: z.optional(z.enum(['warned', 'approved'])),
  /** What its body returned or threw, or how its input failed the schema. */
  detail: optionalString,
  violation: optionalString,
  event: z.optional(SpanEvent),
});

const ActionResult = z.object({ calls: z.array(CallResult), notes: strings });

/** The state of the selected chat. */
const ChatStatus = z.object({
  /** Absent if no tool has `nextAllowed`. */
  position: optionalString,
  /** Each button's call, and what would happen to it now. */
  previews: z.array(z.object({ preset: CallPreset, mode: z.enum(['legal', 'block', 'warn', 'ask', 'invalid']) })),
  facts: strings,
  /** The tools that must succeed before the agent may finish. */
  obligations: strings,
  /** Call ids. */
  awaitingApproval: strings,
  inDoubt: z.array(optionalString),
});

const View = z.extend(ChatStatus, {
  graph: GraphLayout,
  lintFindings: strings,
  /** One for each item of `session.history`. */
  results: z.array(ActionResult),
});

const CodeError = z.object({ message: z.string(), line: z.optional(z.int().check(z.positive())) });

export const Reply = z.union([
  z.object({ view: View }),
  z.object({ error: CodeError }),
  // Sent after each action, so that the timeout applies to one action and not to the whole history.
  z.object({ isProgress: z.literal(true) }),
]);

export type GraphNode = z.infer<typeof GraphNode>;
export type GraphEdge = z.infer<typeof GraphEdge>;
export type GraphLayout = z.infer<typeof GraphLayout>;
export type SpanEvent = z.infer<typeof SpanEvent>;
export type CallResult = z.infer<typeof CallResult>;
export type ActionResult = z.infer<typeof ActionResult>;
export type ChatStatus = z.infer<typeof ChatStatus>;
export type View = z.infer<typeof View>;
export type CodeError = z.infer<typeof CodeError>;
export type Reply = z.infer<typeof Reply>;
