// A reminder is one more request to the model within a step, and the responses are joined. The SDK never sees the
// reminder, so it is in no history and no UI, and the loop continues on every major.

import type { Message, Part } from '../../../history/model-messages.js';
import type { CompiledPolicy } from '../../../policy/compile.js';
import type { Rule } from '../../../rules/rule.js';
import { mayBeClaude } from './claude.js';
import type { Model, ModelRequest, ResponsePart } from './model.js';

export function formatReminder({ targets }: CompiledPolicy, rules: readonly Rule[]): string {
  const lines = rules.map(({ target, text, hint }) => {
    const name = targets.get(target)?.tool.name;
    return `- '${name}'${name === target ? '' : ` as '${target}'`} is ${text}${hint ? ` (${hint})` : ''}`;
  });
  return ['Automatic reminder, not from the user. Before you finish, these calls must succeed:', ...lines].join('\n');
}

/** `request`, followed by the model's answer in `parts` and by `reminder`. */
export function appendReminder(request: ModelRequest, parts: readonly ResponsePart[], reminder: string): ModelRequest {
  const content = toMessageContent(parts);
  const answer: Message[] = content.length ? [{ role: 'assistant', content }] : [];
  return {
    ...request,
    prompt: [...request.prompt, ...answer, { role: 'user', content: [{ type: 'text', text: reminder }] }],
  };
}

/** The text and reasoning of a response, from its content or from the chunks of its stream. */
function toMessageContent(parts: readonly ResponsePart[]): Part[] {
  const content: { -readonly [KEY in keyof Part]: Part[KEY] }[] = [];
  const indexes = new Map<string, number>();
  for (const { type: partType, id, text, delta, providerMetadata } of parts) {
    const [, type, phase] = /^(text|reasoning)(?:-(start|delta|end))?$/.exec(partType) ?? [];
    if (!type) continue;
    if (!phase || phase === 'start') indexes.set(`${type} ${id}`, content.push({ type, text: '' }) - 1);
    const part = content[indexes.get(`${type} ${id}`) as number];
    if (!part) continue;
    part.text += text ?? delta ?? '';
    if (providerMetadata) part.providerOptions = providerMetadata;
  }
  return content.filter(({ type, text }) => text || type === 'reasoning');
}

/** Whether a part of the response to a reminder can be joined to the answer before it. */
export function isKeptAfterReminder({ type }: ResponsePart, { responseFormat }: ModelRequest, model: Model): boolean {
  // Claude binds this thinking to the reminder, which later requests lack.
  if (type.startsWith('reasoning')) return !mayBeClaude(model);
  // Two JSON documents in one step would not parse.
  return type.startsWith('text') ? responseFormat?.type !== 'json' : type !== 'stream-start';
}

/** Adds the token counts of two responses, whose shape differs between majors. */
export function addUsage(first: unknown, second: unknown): unknown {
  if (typeof first === 'number' && typeof second === 'number') return first + second;
  if (!first || !second || typeof second !== 'object' || Array.isArray(second)) return second ?? first;
  const keys = Object.keys({ ...first, ...second });
  return Object.fromEntries(keys.map((key) => [key, addUsage(Object(first)[key], Object(second)[key])]));
}
