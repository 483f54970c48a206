import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createScriptedModel, getSentToolNames, SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { loops } from '../support/sdk.js';
import { runGuidedLoop } from './guide-support.js';

const ALL = ['search', 'review', 'commit'];

describe.each(Object.keys(loops))('guide() with %s', (loop) => {
  const runScript = (...args) => runGuidedLoop(loop, ...(args as [any, any]));

  describe('by default', () => {
    async function withModel(fields, script, options = {}, routerOptions = {}) {
      const built = buildRouter(PIPELINE, routerOptions);
      const model = { ...createScriptedModel(script), ...fields };
      await loops[loop]({ model, prompt: 'go', ...built.router.guide(options) });
      return { ...built, sentTools: getSentToolNames(model), requests: model.requests };
    }

    it.each([
      ['anthropic.messages', 'claude-fable-5-1', ALL],
      ['amazon-bedrock', 'us.anthropic.claude-opus-5-5', ALL],
      ['amazon-bedrock', 'arn:aws:bedrock:us-east-1:1:application-inference-profile/a1', ALL],
      ['gateway', 'anthropic/claude-opus-5.5', ALL],
      ['openrouter.chat', 'anthropic/claude-sonnet-5.5', ALL],
      ['openai.responses', 'gpt-5', SDK_MAJOR === 5 ? ['search'] : ALL],
      ['openai.chat', 'gpt-5', ['search']],
      ['xai.responses', 'grok-4', ['search']],
      ['amazon-bedrock', 'amazon.nova-pro-v1:0', ['search']],
    ])('declares to %s %s the tools %j', async (provider, modelId, expected) => {
      expect((await withModel({ provider, modelId }, [])).sentTools).toEqual([expected]);
    });

    it('blocks an illegal call in warn mode too, where the definitions stay', async () => {
      const { ran, violations } = await withModel({ modelId: 'claude' }, [...ALL, 'search'], {}, { strictMode: false });
      expect([ran, violations]).toMatchObject([ALL, [{ next: 'search', blocked: true }]]);
    });

    it('gives way to hide: true', async () => {
      expect((await withModel({ modelId: 'claude' }, [], { hide: true })).sentTools).toEqual([['search']]);
    });

    it('uses a model that the call or a step names as a string', async () => {
      const models = {
        other: createScriptedModel(['search']),
        claude: { ...createScriptedModel([]), modelId: 'claude' },
      };
      const { specificationVersion } = models.other;
      vi.stubGlobal('AI_SDK_DEFAULT_PROVIDER', { specificationVersion, languageModel: (id) => models[id] });
      onTestFinished(() => void vi.unstubAllGlobals());
      const prepareStep = ({ stepNumber }) => (stepNumber ? { model: 'claude' } : {});
      await loops[loop]({ model: 'other', prompt: 'go', ...buildRouter(PIPELINE).router.guide({ prepareStep }) });
      expect([getSentToolNames(models.other), getSentToolNames(models.claude)]).toEqual([[['search']], [ALL]]);
    });

    it.each(['warn', 'ask'])('hides no tool for a rule or a tool that says %s', async (mode) => {
      const tools = {
        ...PIPELINE,
        commit: { ...PIPELINE.commit, mode },
        help: { anytime: true, requires: [{ tool: 'review', mode }] },
      };
      expect((await runScript(tools, [])).sentTools).toEqual([['search', 'commit', 'help']]);
    });

    it('runs, in warn mode, a call that is exposed and has the wrong input', async () => {
      const script = [1, 2].map((orderId, index) => ({ tool: index ? 'refund' : 'lookup', input: { orderId } }));
      const { ran, violations } = await runScript(REFUNDS, script, {}, { strictMode: false });
      expect([ran, violations]).toMatchObject([['lookup', 'refund'], [{ blocked: false }]]);
    });

    it("works out a tool's JSON Schema once, for every step and request", async () => {
      const { router } = buildRouter(PIPELINE);
      const model = createScriptedModel(['search', { text: 'done' }]);
      for (const prompt of ['go', 'go']) await loops[loop]({ model, prompt, ...router.guide({ hide: false }) });
      expect(model.requests).toHaveLength(3);
      expect(new Set(model.requests.map(({ tools }) => tools[0].inputSchema)).size).toBe(1);
    });
  });
});
