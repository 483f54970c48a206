// The visitor's code and actions. Everything on the page is derived from them, and a link encodes them.
import { deflateSync, inflateSync, strFromU8, strToU8 } from 'fflate';
import * as z from 'zod/mini';

export const BODY_BEHAVIORS = ['succeeds', 'fails', 'throws', 'times out'] as const;

/** All chats share one store. */
export const CHAT_IDS = ['Chat 1', 'Chat 2'] as const;

/** A call that has a button, and the `output` of its body when that succeeds. */
export const CallPreset = z.strictObject({
  tool: z.string(),
  input: z.optional(z.json()),
  output: z.optional(z.json()),
  label: z.optional(z.string()),
});

const CallRequest = z.extend(CallPreset, { ending: z.enum(BODY_BEHAVIORS) });

const Action = z.discriminatedUnion('type', [
  z.object({ type: z.literal('step'), calls: z.array(CallRequest) }),
  z.object({ type: z.literal('user'), text: z.optional(z.string()) }),
  z.object({ type: z.literal('answer'), id: z.string(), approved: z.boolean() }),
  z.object({ type: z.literal('resolve'), id: z.string(), outcome: z.enum(['succeeded', 'failed']) }),
  z.object({ type: z.literal('finish') }),
]);

const chatId = z._default(z.enum(CHAT_IDS), CHAT_IDS[0]);

const Session = z.object({
  /** The id of the scenario that it started from. */
  scenario: z.string(),
  code: z.string(),
  /** The chat that receives the next action. */
  chatId,
  history: z.array(z.object({ time: z.number(), chatId, action: Action })),
  /** The calls collected for one step. It is present while "Several at once" is checked. */
  queue: z.optional(z.array(CallRequest)),
});

export type CallPreset = z.infer<typeof CallPreset>;
export type CallRequest = z.infer<typeof CallRequest>;
export type Action = z.infer<typeof Action>;
export type Session = z.infer<typeof Session>;

/** Returns `label`, or by default text such as `refund(A, 20)`. */
export function formatCall({ tool, input = {}, label }: CallPreset): string {
  const values = input && typeof input === 'object' ? Object.values(input) : [input];
  const texts = values.map((value) => (typeof value === 'string' ? value : JSON.stringify(value)));
  return label ?? (texts.length ? `${tool}(${texts.join(', ')})` : tool);
}

/** Encodes `session` as a URL fragment, which browsers send to no server. */
export const encodeFragment = (session: z.input<typeof Session>): string =>
  `#${btoa(strFromU8(deflateSync(strToU8(JSON.stringify(session))), true))}`;

/** Throws if `fragment` is not from `encodeFragment`, or decompresses to more than 2 MB. */
export function decodeFragment(fragment: string): Session {
  const compressed = strToU8(atob(decodeURIComponent(fragment.slice(1))), true);
  return Session.parse(JSON.parse(strFromU8(inflateSync(compressed, { out: new Uint8Array(2e6) }))));
}
