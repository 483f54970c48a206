import { type Call, createCalls, createOutput, OUT_OF_ORDER_CALLS, type Rules } from './shop.ts';

/** How one host writes messages. */
export interface Format<MESSAGE> {
  text(role: 'user' | 'assistant', text: string): MESSAGE;
  call(id: string, call: Call): MESSAGE;
  result(id: string, call: Call, output: ReturnType<typeof createOutput>): MESSAGE;
}

export const OPENAI_CHAT: Format<object> = {
  text: (role, content) => ({ role, content }),
  call: (id, { name, input }) => ({
    role: 'assistant',
    content: '',
    tool_calls: [{ id, type: 'function', function: { name, arguments: JSON.stringify(input) } }],
  }),
  result: (id, _call, output) => ({ role: 'tool', tool_call_id: id, content: JSON.stringify(output) }),
};

/** Each earlier turn is a question, a call, its result and an answer. */
export const createEarlierTurns = <MESSAGE>(format: Format<MESSAGE>, turnCount: number): MESSAGE[] =>
  createCalls(0, turnCount).flatMap((call, turn) => [
    format.text(
      'user',
      `This is question ${turn}. ${'The lamp came with a cracked shade. What can you do? '.repeat(3)}`,
    ),
    format.call(`earlier-${turn}`, call),
    format.result(`earlier-${turn}`, call, createOutput(call.input)),
    format.text('assistant', 'Here is what I found about your order. Shall I go ahead with it? '.repeat(5)),
  ]);

/** A request's body: one line, or earlier turns and then a user message of 20 kB. */
export function createRequestBody<MESSAGE>(format: Format<MESSAGE>, turnCount: number): string {
  const prompt = 'Please refund my order. '.padEnd(turnCount ? 20_000 : 0, 'Here is the letter that came with it. ');
  return JSON.stringify([...createEarlierTurns(format, turnCount), format.text('user', prompt)]);
}

export const describeTurns = (turnCount: number): string => (turnCount ? `${turnCount} turns` : 'one line');

/** With history and every kind of rule, the last call is a second refund of the history's first order, which proves that the history counts. */
export const getIllegalCalls = (turnCount: number, rules: Rules): Call[] =>
  turnCount && rules === 'every' ? createCalls(0, 4) : OUT_OF_ORDER_CALLS;
