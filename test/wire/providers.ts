import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { onTestFinished } from 'vitest';
import { serveJson } from '../../scripts/support/json-server.js';

/**
 * Each API as its real provider package calls it. `reply` is a response with one call, or with text when there is
 * no tool. The others read a request.
 */
export const providers = {
  'OpenAI Responses': {
    model: (settings) => createOpenAI(settings).responses('gpt-5'),
    reply: (name, id) => ({
      id: `resp_${id}`,
      output: [
        name
          ? { type: 'function_call', id: `fc_${id}`, call_id: id, name, arguments: '{}' }
          : {
              type: 'message',
              role: 'assistant',
              id,
              content: [{ type: 'output_text', text: 'done', annotations: [] }],
            },
      ],
      usage: { input_tokens: 1, output_tokens: 1 },
    }),
    tools: (body) => body.tools,
    getName: (tool) => tool.name ?? tool.type,
    results: (body) => body.input.filter(({ type }) => type === 'function_call_output'),
    isForced: (body) => (body.tool_choice.mode ?? body.tool_choice) === 'required',
    keepsTools: true,
  },
  'OpenAI Chat': {
    model: (settings) => createOpenAI(settings).chat('gpt-5'),
    reply: (name, id) => ({
      choices: [
        {
          index: 0,
          finish_reason: name ? 'tool_calls' : 'stop',
          message: name
            ? { role: 'assistant', tool_calls: [{ id, type: 'function', function: { name, arguments: '{}' } }] }
            : { role: 'assistant', content: 'done' },
        },
      ],
    }),
    tools: (body) => body.tools,
    getName: (tool) => tool.function.name,
    results: (body) => body.messages.filter(({ role }) => role === 'tool'),
    isForced: (body) => body.tool_choice === 'required',
  },
  Anthropic: {
    model: (settings, id = 'claude-sonnet-4-5') => createAnthropic(settings)(id),
    reply: (name, id) => ({
      type: 'message',
      content: [name ? { type: 'tool_use', id, name, input: {} } : { type: 'text', text: 'done' }],
      stop_reason: name ? 'tool_use' : 'end_turn',
      usage: { input_tokens: 1, output_tokens: 1 },
    }),
    tools: (body) => body.tools,
    getName: (tool) => tool.name,
    results: (body) => body.messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result'),
    isForced: (body) => body.tool_choice?.type === 'any',
    keepsTools: true,
  },
  Bedrock: {
    model: (settings) => createAmazonBedrock({ ...settings, region: 'us-east-1' })('amazon.nova-pro-v1:0'),
    reply: (name, toolUseId) => ({
      output: {
        message: {
          role: 'assistant',
          content: [name ? { toolUse: { toolUseId, name, input: {} } } : { text: 'done' }],
        },
      },
      stopReason: name ? 'tool_use' : 'end_turn',
      usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 },
    }),
    tools: (body) => body.toolConfig?.tools,
    getName: (tool) => tool.toolSpec.name,
    results: (body) => body.messages.flatMap(({ content }) => content).filter(({ toolResult }) => toolResult),
    isForced: (body) => !!body.toolConfig.toolChoice?.any,
  },
};

/**
 * A provider's real model, talking to a loopback server for the length of one test. The script has a tool's name
 * for each response, or a function that gives one, and past its end the model answers in text.
 */
export async function serveModel(provider, script, modelId?) {
  const bodies: any[] = [];
  const server = await serveJson(async (body, _request, response) => {
    const step = bodies.push(body) - 1;
    const name = typeof script[step] === 'function' ? await script[step]() : script[step];
    response.end(JSON.stringify(provider.reply(name, `call_${step}`)));
  });
  onTestFinished(server.close);
  return {
    model: provider.model({ baseURL: server.url, apiKey: 'unused' }, modelId),
    bodies,
    sentTools: () => bodies.map((body) => provider.tools(body)?.map(provider.getName) ?? []),
  };
}
