import type { Values } from '../rules/values.js';

/** A recorded conversation, whatever its format, is a list of these. */
export type TranscriptEvent = UserEvent | StepEvent | CallEvent | ResultEvent;

/** A user message. It also ends the step. */
export interface UserEvent {
  readonly type: 'user';
  /** The message's text parts, if recorded. */
  readonly text?: string | undefined;
  /** Unix milliseconds, if recorded. */
  readonly time?: number | undefined;
}

/** The calls that follow are of another model response. */
export interface StepEvent {
  readonly type: 'step';
}

export interface CallEvent {
  readonly type: 'call';
  readonly tool: string;
  /** OpenAI's namespace of the tool. */
  readonly namespace?: string | undefined;
  /** The provider's id, which may be missing or repeat. */
  readonly id?: string | undefined;
  /** `undefined` if the record does not have it. */
  readonly input: unknown;
  readonly time?: number | undefined;
  /** The provider runs it, so its result may come in the same response or many steps later. */
  readonly byProvider?: boolean | undefined;
  /** A person was asked to approve it. */
  readonly asked?: boolean | undefined;
  /** A trace shows it only as history. It counts like any call, and a check of that trace does not report on it. */
  readonly earlier?: boolean | undefined;
}

/** The result of the first unanswered call with the same `id`, and the same `tool` if that is set. */
export interface ResultEvent {
  readonly type: 'result';
  readonly id?: string | undefined;
  readonly tool?: string | undefined;
  readonly time?: number | undefined;
  readonly recordedResult: RecordedResult;
  /** The format has no error flag, so an apparent success may have been an error. */
  readonly lacksErrorFlag?: boolean | undefined;
}

/** A call's result, as a transcript records it. */
export type RecordedResult =
  | { readonly kind: 'returned'; readonly output: unknown; readonly note?: Note | undefined }
  /** It returned this text. Rules get the parsed value if that is JSON. `isLive` is set where a guard read it so too. */
  | { readonly kind: 'text'; readonly text: string; readonly isLive?: boolean }
  /** It returned, and the output is not recorded. */
  | { readonly kind: 'unrecorded' }
  /** `text` is the error's, if the format does not indicate whether the call ran. */
  | { readonly kind: 'threw'; readonly text?: string | undefined }
  /** It was aborted after its body had started. */
  | { readonly kind: 'aborted' }
  /** It continues in the background. A later result may end it. */
  | { readonly kind: 'running' }
  | { readonly kind: 'denied' }
  /** The guard refused it. */
  | { readonly kind: 'blocked' }
  /** Its tool was not available, so it is evaluated and reserves nothing. */
  | { readonly kind: 'hidden' }
  /** Its input did not match the schema, so it is not evaluated. */
  | { readonly kind: 'invalid' };

/** The guard's classification of a result, stored with a model output that would be classified differently. */
export interface Note {
  readonly status: string;
  readonly cases?: Readonly<Record<string, string>> | undefined;
  readonly next?: readonly string[] | undefined;
  readonly values?: Readonly<Record<string, string | undefined>> | undefined;
  /** What rules read from the input that ran, where a wrapper changed the model's. */
  readonly ran?: { readonly subjects: readonly string[]; readonly values: Values } | undefined;
  /** The output lacks something that `remember` reads. */
  readonly hidden?: boolean | undefined;
}
