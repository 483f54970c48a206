import { throwInputError } from '../../history/input.js';
import type { ResultOptions } from '../../offline/normalize-results.js';
import { getErrorDetail } from '../../support/errors.js';
import { MAX_RECORD_MIB } from './limits.js';

export const LOGS_HELP = `Logs are JSON or JSON Lines files in UTF-8, plain or .gz, or directories of them, and - is standard input. A file holds
records of up to ${MAX_RECORD_MIB} MiB, in a row or in a list. A record is one of:
  - a conversation: a list, bare or under "messages", "steps", "input" or "contents", with or without its "response".
    The list holds tool names, calls as { tool, input, output }, AI SDK steps, or AI SDK, OpenAI, Anthropic, Gemini,
    Bedrock or LangChain messages.
  - OpenTelemetry spans as OTLP JSON or a flat list, Langfuse observations, or AI SDK DevTools' generations.json.
    They are grouped by conversation id, or else by trace.`;

export const LOG_OPTIONS = { 'error-pattern': { type: 'string' }, reader: { type: 'string' } } as const;

export const LOG_OPTIONS_HELP = `--reader <module>  Read any other format. The module's default export takes one file's JSON values as an async
                     iterable, and yields records.
  --error-pattern <regex>
                     A result that matches is a thrown error. For logs that have no error flag.`;

export function parseResultOptions({
  'error-pattern': pattern,
}: {
  'error-pattern'?: string | undefined;
}): ResultOptions {
  if (pattern === '') throwInputError('--error-pattern is empty, and would match every result.');
  try {
    return { errorPattern: pattern === undefined ? undefined : new RegExp(pattern) };
  } catch (error) {
    return throwInputError(`--error-pattern: ${getErrorDetail(error)}.`);
  }
}
