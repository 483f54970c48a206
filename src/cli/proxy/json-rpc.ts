import { type Fields, isFields, tryParseJson } from '../../history/input.js';
import type { OversizeLine } from './read-lines.js';

export type Id = string | number;

export interface Message {
  readonly id?: Id;
  readonly method?: string;
  readonly params?: Fields;
  readonly result?: Fields;
  readonly error?: { readonly code?: number; readonly message?: string };
}

export const ERROR_CODES = { parse: -32700, invalidRequest: -32600, internal: -32603 } as const;

const isMessage = (value: unknown): boolean => isFields(value) && value.jsonrpc === '2.0';

/** The messages of a line, which an old version of the protocol lets be a list, or nothing if it is not JSON-RPC. */
export function parseLine(line: string): Message[] | undefined {
  const value = tryParseJson(line.trim());
  const messages = Array.isArray(value) ? value : [value];
  return messages.length && messages.every(isMessage) ? messages : undefined;
}

/** A member whose value is a string or a number, as are all of a message's but `params`, `result` and `error`. */
const MEMBER = String.raw`\s*"\w+"\s*:\s*(?:"(?:[^"\\]|\\.)*"|[-\d.]+)\s*`;
const LEADING_MEMBERS = new RegExp(String.raw`^\s*\{((?:${MEMBER},)*)`);
const TRAILING_MEMBERS = new RegExp(String.raw`((?:,${MEMBER})*)\}\s*$`);

/** Reads `id` and `method` from the members before and after an oversize message's payload. */
export function parseEnvelope({ head, tail }: OversizeLine): Pick<Message, 'id' | 'method'> {
  const [leading = '', trailing = ''] = [LEADING_MEMBERS.exec(head)?.[1], TRAILING_MEMBERS.exec(tail)?.[1]];
  return Object(tryParseJson(`{${leading}"":0${trailing}}`));
}

/** Adds `key` to the `_meta` of a `tools/call` line. Numbers keep their digits. */
export function addIdempotencyKey(line: string, key: string): string {
  const message = JSON.parse(line.trim(), (_name, value, context?: { source?: string }) =>
    typeof value === 'number' ? Object(JSON).rawJSON(context?.source) : value,
  );
  message.params._meta = { ...message.params._meta, 'toolroute/idempotencyKey': key };
  return JSON.stringify(message);
}

export const formatMessage = (message: Message): string => JSON.stringify({ jsonrpc: '2.0', ...message });

export const formatError = (id: Id | undefined, code: number, text: string): string =>
  formatMessage({ id, error: { code, message: `[ToolRoute] ${text}` } });

/** A new client rejects a result without `resultType`, and an old one ignores it. */
export const formatRefusal = (id: Id, text: string): string =>
  formatMessage({ id, result: { resultType: 'complete', isError: true, content: [{ type: 'text', text }] } });
