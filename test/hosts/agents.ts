import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { AIMessage, createAgent, tool } from 'langchain';
import { z } from 'zod';

process.env.LANGSMITH_TRACING = 'false';

/** Returns its steps, and then the text "done". */
export class ScriptedModel extends BaseChatModel {
  steps: any[][] = [];
  ids = 0;

  _llmType() {
    return 'scripted';
  }

  bindTools() {
    return this;
  }

  async _generate() {
    const tool_calls = (this.steps.shift() ?? []).map((call) => ({
      id: call.id ?? `call_${++this.ids}`,
      name: call.tool ?? call,
      args: call.input ?? {},
    }));
    return {
      generations: [{ text: '', message: new AIMessage({ content: tool_calls.length ? '' : 'done', tool_calls }) }],
    };
  }
}

export function createScriptedAgent(handlers, middleware, { schema = z.looseObject({}), ...settings }: any = {}) {
  const model = new ScriptedModel({});
  const tools = Object.entries<any>(handlers).map(([name, body]) => tool(body, { name, description: name, schema }));
  const agent: any = createAgent({ model, tools, middleware, ...settings });
  return {
    agent,
    model,
    /** Runs the steps in answer to some messages, or to a command. */
    runScript(steps, input: any = { messages: [{ role: 'user', content: 'Go.' }] }, config = {}) {
      model.steps = [...steps];
      return agent.invoke(input, { configurable: { thread_id: 'chat' }, recursionLimit: 200, ...config });
    },
  };
}
