// A loopback Claude that thinks before each call, and binds that thinking as Anthropic's documentation describes.

import { createHash } from 'node:crypto';
import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { onTestFinished } from 'vitest';
import { serveJson } from '../../scripts/support/json-server.js';
import { SDK_MAJOR } from '../support/model.js';
import { providers } from './providers.js';

/** The provider's release for the SDK under test. */
export const { createAnthropic } = await import(SDK_MAJOR === 7 ? '@ai-sdk/anthropic' : `anthropic-${SDK_MAJOR}`);

const ALL_HOSTS = {
  Anthropic: {
    ...providers.Anthropic,
    model: (settings) => createAnthropic(settings)('claude-fable-5-1'),
    getSignature: (block) => block.signature,
    think: (reply, signature) => reply.content.unshift({ type: 'thinking', thinking: 'Hm.', signature }),
  },
  Bedrock: {
    ...providers.Bedrock,
    model: (settings) => createAmazonBedrock({ ...settings, region: 'us-east-1' })('us.anthropic.claude-fable-5-1'),
    getSignature: (block) => block.reasoningContent?.reasoningText.signature,
    think: (reply, signature) =>
      reply.output.message.content.unshift({ reasoningContent: { reasoningText: { text: 'Hm.', signature } } }),
  },
};

export const hosts = SDK_MAJOR === 7 ? ALL_HOSTS : { Anthropic: ALL_HOSTS.Anthropic };

/** An entry of the script is a tool's name or, for Anthropic, the blocks of a response. */
export async function serveClaude(host, script) {
  const bodies: any[] = [];
  const server = await serveJson(async (body: any, { headers }, response) => {
    const step = bodies.push(body) - 1;
    const mayDrop =
      body.thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block' &&
      headers['anthropic-beta']?.includes('thinking-binding-controls');
    const sign = (messages) =>
      createHash('sha256')
        .update(JSON.stringify([body.system, host.tools(body), messages]))
        .digest('hex');
    for (const [index, { content }] of body.messages.entries()) {
      const signature = content.map(host.getSignature).find(Boolean);
      if (signature && signature !== sign(body.messages.slice(0, index)) && !mayDrop) {
        throw new Error('The block is bound to a different conversation');
      }
    }
    const entry = script[step];
    const reply = host.reply(entry, `call_${step}`);
    if (Array.isArray(entry)) reply.content = [...entry];
    host.think(reply, sign(body.messages));
    response.end(JSON.stringify(reply));
  });
  onTestFinished(server.close);
  return {
    model: host.model({ baseURL: server.url, apiKey: 'unused' }),
    baseURL: server.url,
    bodies,
    sentTools: () => bodies.map((body) => host.tools(body).map(host.getName)),
    /** How many blocks of thinking each request had. */
    countThinkingBlocks: () =>
      bodies.map(({ messages }) => messages.flatMap(({ content }) => content).filter(host.getSignature).length),
  };
}
