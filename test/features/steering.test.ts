import { experimental_createSteering as createSteering } from 'ai';
import { describe, expect, it } from 'vitest';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { loops } from '../support/sdk.js';
import { bindingModes } from './binding-modes.js';

describe.each(['generateText', 'streamText'])('steering with %s', (loop) => {
  describe.each(Object.keys(bindingModes))('and %s', (bindingMode) => {
    /** An entry with `send` also sends the user's message while the model is answering. */
    async function runScript(tools, script) {
      const { router, ran, verdicts } = buildRouter(tools);
      const steering = createSteering();
      const sent: Promise<{ type: string }>[] = [];
      const model = createScriptedModel(({ abortSignal }, step) => {
        const { send, options, reply } = script[step]?.send ? script[step] : ({ reply: script[step] } as any);
        if (send) sent.push(steering[send]('go', options));
        abortSignal?.throwIfAborted();
        return reply;
      });
      await bindingModes[bindingMode](router, {}, (settings) =>
        loops[loop]({ model, prompt: 'go', experimental_steering: steering, ...settings }),
      );
      expect((await Promise.all(sent)).map(({ type }) => type)).toEqual(['delivered']);
      return { ran, verdicts: verdicts() };
    }

    it('reopens the start, until the position moves', async () => {
      expect(await runScript(PIPELINE, ['search', { send: 'steer', reply: 'review' }, 'search', 'search'])).toEqual({
        ran: ['search', 'review', 'search'],
        verdicts: ['search:order'],
      });
    });

    it('skips no step, and lets the run continue', async () => {
      expect(await runScript(PIPELINE, [{ send: 'steer', reply: 'search' }, 'commit', 'review', 'commit'])).toEqual({
        ran: ['search', 'review', 'commit'],
        verdicts: ['commit:order'],
      });
    });

    it('resets no limit', async () => {
      const tools = { pay: { entry: true, nextAllowed: [], maxCalls: 1 } };
      expect(await runScript(tools, [{ send: 'steer', reply: 'pay' }, 'pay'])).toEqual({
        ran: ['pay'],
        verdicts: ['pay:maxCalls'],
      });
    });

    it('reopens it for a message that interrupts the model', async () => {
      const interrupt = { send: 'steer', options: { interrupt: true }, reply: 'review' };
      expect(await runScript(PIPELINE, ['search', interrupt, 'search'])).toEqual({
        ran: ['search', 'search'],
        verdicts: [],
      });
    });

    it('reopens it for a queued message, only once that is delivered', async () => {
      const script = [{ send: 'queue', reply: 'search' }, 'search', { text: 'found' }, 'search'];
      expect(await runScript(PIPELINE, script)).toEqual({ ran: ['search', 'search'], verdicts: ['search:order'] });
    });
  });
});
