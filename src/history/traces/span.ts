import type { RecordedResult, TranscriptEvent } from '../../replay/transcript.js';
import { throwInputError } from '../input.js';

/** A span of any tracing format, with only what a check needs. It is plain JSON. */
export interface Span {
  readonly trace: string;
  readonly id: string;
  readonly parent?: string | undefined;
  readonly conversation?: string | undefined;
  /** Unix milliseconds. */
  readonly start: number;
  readonly end: number;
  readonly operation: Operation;
  /** What the model was sent, as JSON. It is by far the largest field, so a store may keep it separately. */
  readonly prompt?: string | undefined;
}

/** The operation that a span records. */
export type Operation = RequestOperation | ResponseOperation | ToolOperation | OtherOperation;

/** One run of an agent's loop, such as a call of `generateText`. */
export interface RequestOperation {
  readonly kind: 'request';
  /** The tools that its output says were called. */
  readonly referencedTools: readonly string[];
}

/** One call of the model. */
export interface ResponseOperation {
  readonly kind: 'response';
  /** Its calls, and the results of those that the provider ran. None if outputs were not recorded. */
  readonly events: readonly TranscriptEvent[];
  /** Whether its finish reason says that it made calls. */
  readonly madeCalls: boolean;
}

export interface ToolOperation {
  readonly kind: 'tool';
  readonly tool: string;
  readonly callId?: string | undefined;
  readonly input?: unknown;
  readonly recordedResult: RecordedResult;
  /** Whether nothing shows that it ran to its end. */
  readonly lacksErrorFlag: boolean;
}

export interface OtherOperation {
  readonly kind: 'other';
  /** The tools that it says were called, in attributes that are not read. */
  readonly referencedTools: readonly string[];
}

/** Converts Unix nanoseconds or a date to Unix milliseconds. A date with no zone is UTC, as in Langfuse's exports. */
export function parseTime(value: unknown): number {
  // Rounded to microseconds, since a number can't hold nanoseconds and equal times must stay equal.
  const time =
    value == null || Number.isNaN(Number(value))
      ? Date.parse(`${value}`.replace(/^(\S+)[ T]([\d:.]+)$/, '$1T$2Z'))
      : Math.round(Number(value) / 1e3) / 1e3;
  return Number.isFinite(time) ? time : throwInputError("A span's start and end should be dates or Unix nanoseconds.");
}
