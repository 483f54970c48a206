import { guardRunner, runToolCalls as runAnthropic } from '../../src/anthropic.js';
import { runToolCalls as runOpenAI } from '../../src/openai.js';

const model = 'scripted';

export const toRunnableTools = (handlers) =>
  Object.entries<any>(handlers).map(([name, handler]) => ({
    name,
    input_schema: { type: 'object' },
    parse: (input) => input,
    async run(input, context) {
      const output = await handler(input, context);
      return typeof output === 'string' ? output : JSON.stringify(output);
    },
  }));

const createRunnerLoop = (settings) => async (clients, run, messages, handlers) => {
  const params = { model, max_tokens: 9, messages, tools: toRunnableTools(handlers), thread: false, ...settings };
  const guarded = guardRunner(run, clients.anthropic.beta.messages.toolRunner(params));
  await guarded;
  messages.splice(0, Infinity, ...guarded.params.messages);
};

/** Each answers the last of `messages` as an app would, and adds to them. */
export const LOOPS = {
  async 'Anthropic, by hand'({ anthropic }, run, messages, handlers) {
    for (;;) {
      const message = await anthropic.messages.create({ model, max_tokens: 9, messages });
      messages.push({ role: 'assistant', content: message.content });
      const content = await runAnthropic(run, message, handlers, { messages });
      if (!content.length) return;
      messages.push({ role: 'user', content });
    }
  },
  'Anthropic, tool runner': createRunnerLoop({}),
  'Anthropic, eager tool runner': createRunnerLoop({ stream: true, runToolsEagerly: true }),
  async 'OpenAI Responses'({ openai }, run, messages, handlers) {
    for (;;) {
      const response = await openai.responses.create({ model, input: messages });
      const outputs = await runOpenAI(run, response, handlers, { messages });
      messages.push(...response.output, ...outputs);
      if (!outputs.length) return;
    }
  },
  async 'OpenAI Chat Completions'({ openai }, run, messages, handlers) {
    for (;;) {
      const completion = await openai.chat.completions.create({ model, messages });
      messages.push(completion.choices[0].message);
      const results = await runOpenAI(run, completion, handlers, { messages });
      if (!results.length) return;
      messages.push(...results);
    }
  },
};
