import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { createScriptedModel, getSentToolNames, SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE, REFUNDS, sleep } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { createUnroutedTool, getLastOutput, getToolChoices, runGuidedLoop } from './guide-support.js';

const ALL = ['search', 'review', 'commit'];

describe.each(Object.keys(loops))('guide() with %s', (loop) => {
  const runScript = (...args) => runGuidedLoop(loop, ...(args as [any, any]));

  describe('and a prepareStep', () => {
    it("passes on the SDK's options and the other settings that it returns", async () => {
      const other = createScriptedModel(['review']);
      const prepareStep = async ({ stepNumber }) => (stepNumber ? { model: other, system: 'Be brief.' } : undefined);
      const { ran } = await runScript(PIPELINE, ['search'], { prepareStep });
      expect(ran).toEqual(['search', 'review']);
      expect(getSentToolNames(other)).toEqual([['review'], ['commit']]);
      expect(other.requests[0].prompt[0]).toMatchObject({ role: 'system', content: 'Be brief.' });
    });

    it('remembers what it prunes', async () => {
      const tools = { ...PIPELINE, review: { nextAllowed: ['review', 'commit'], maxCalls: 1 } };
      const pruned = Object.freeze([Object.freeze(createUserMessage('go'))]);
      const options = { hide: false, prepareStep: () => ({ messages: pruned }) };
      const { model, ran, verdicts } = await runScript(tools, ['search', 'review', 'review', 'commit'], options);
      expect(model.requests.map(({ prompt }) => prompt.length)).toEqual([1, 1, 1, 1, 1]);
      expect({ ran, verdicts }).toEqual({ ran: ALL, verdicts: ['review:maxCalls'] });
    });

    it('does not take a message that it adds for a user message', async () => {
      const prepareStep = ({ messages, stepNumber }) => ({
        messages: [...messages, createUserMessage(`Step ${stepNumber}.`)],
      });
      const { sentTools, verdicts } = await runScript(PIPELINE, ['search', 'review', 'search'], { prepareStep });
      expect(sentTools.slice(1)).toEqual([['review'], ['commit'], ['commit']]);
      expect(verdicts).toEqual(['search:order']);
    });

    it("counts a client-side result that it prunes from the first step's messages", async () => {
      const tools = { ask: { nextAllowed: ['commit'], execute: undefined }, commit: { nextAllowed: [] } };
      const { router, messages, ran } = await runScript(tools, ['ask']);
      const output = { type: 'text', value: 'yes' };
      const result = {
        role: 'tool',
        content: [{ type: 'tool-result', toolName: 'ask', toolCallId: 'call-0-0', output }],
      };
      await loops[loop]({
        model: createScriptedModel(['commit']),
        messages: [createUserMessage('go'), ...messages, result],
        ...router.guide({ prepareStep: () => ({ messages: [createUserMessage('go')] }) }),
      });
      expect(ran).toEqual(['commit']);
    });

    it.runIf(SDK_MAJOR > 5)('keeps its provider options beside allowedTools', async () => {
      const providerOptions = { openai: { store: false }, other: { a: 1 } };
      const { model } = await runScript(PIPELINE, ['search'], {
        hide: false,
        prepareStep: () => ({ providerOptions }),
      });
      expect(model.requests[1].providerOptions).toEqual({
        openai: { store: false, allowedTools: { toolNames: ['review'], mode: 'auto' } },
        other: { a: 1 },
      });
    });

    it.each(['router', 'run'])('is an error beside the spread of %s.guide(), and nothing runs', async (of) => {
      const { router, ran } = buildRouter(PIPELINE, { strictMode: false });
      const guidance = (of === 'run' ? router.createRun() : router).guide();
      const prepareStep = ({ messages }) => ({ messages: messages.slice(0, 1) });
      const request = loops[loop]({ model: createScriptedModel(['search']), prompt: 'go', ...guidance, prepareStep });
      await expect(request).rejects.toThrow('Pass it as guide({ prepareStep })');
      await sleep(5);
      expect(ran).toEqual([]);
    });

    it('lets its error through', async () => {
      const prepareStep = () => Promise.reject(new Error('no budget'));
      await expect(runScript(PIPELINE, [], { prepareStep })).rejects.toThrow('no budget');
    });
  });

  it("ends a loop whose tools are the app's unguarded ones", async () => {
    const execute = vi.fn(() => 'paid');
    const { router } = buildRouter({ pay: { anytime: true, maxCalls: 1, execute } });
    const settings = { ...router.guide(), tools: { pay: { ...createUnroutedTool(), execute } } };
    const request = loops[loop]({ model: createScriptedModel(['pay', 'pay']), prompt: 'go', ...settings });
    await expect(request).rejects.toThrow('Pass more tools as guide({ tools })');
    expect(execute).not.toHaveBeenCalled();
  });

  it("accepts the router's own tools after the spread, also with replaced providerOptions", async () => {
    const { router, ran } = buildRouter({ pay: { maxCalls: 2 } });
    const { pay } = router.guide().tools;
    for (const tools of [router.tools, { pay: { ...pay, providerOptions: { anthropic: {} } } }]) {
      await loops[loop]({ model: createScriptedModel(['pay']), prompt: 'go', ...router.guide(), tools });
    }
    expect(ran).toEqual(['pay', 'pay']);
  });

  describe('and activeTools', () => {
    it('exposes what is both active and legal, and reports no legal call', async () => {
      const options = { activeTools: ['search', 'commit'], tools: { clock: createUnroutedTool() } };
      const tools = { ...PIPELINE, help: { anytime: true } };
      const { sentTools, ran, verdicts } = await runScript(tools, ['help'], options);
      expect({ sentTools, ran, verdicts }).toEqual({ sentTools: [['search'], ['search']], ran: [], verdicts: [] });
    });

    it("lets a step's list replace the general one, as the SDK does", async () => {
      const prepareStep = ({ stepNumber }) => (stepNumber ? { activeTools: ALL } : {});
      const { sentTools } = await runScript(PIPELINE, ['search'], { activeTools: ['search'], prepareStep });
      expect(sentTools).toEqual([['search'], ['review']]);
    });

    describe.each([undefined, true, false])('beside the spread (hide: %s)', (hide) => {
      const TOOLS = { search: { anytime: true, required: true }, help: { anytime: true } };

      it.each([[[]], [['help']]])('exposes and runs no more than %j', async (activeTools) => {
        const { router, ran } = buildRouter(TOOLS);
        const guidance = router.guide({
          hide,
          force: true,
          tools: { clock: createUnroutedTool(() => ran.push('clock')) },
        });
        for (const settings of [
          { ...guidance, activeTools },
          { activeTools, ...guidance },
        ]) {
          const model = createScriptedModel([['search', 'clock']]);
          await loops[loop]({ model, prompt: 'go', ...settings, stopWhen: () => true });
          expect([getSentToolNames(model)[0], ran]).toEqual([activeTools, []]);
        }
      });
    });

    it('stays within the list when nothing in it is legal', async () => {
      const { sentTools, ran } = await runScript(PIPELINE, ['commit'], { activeTools: ['commit'] });
      expect({ sentTools, ran }).toEqual({ sentTools: [['commit'], ['commit']], ran: [] });
    });
  });

  describe.each([true, false])('and a toolChoice (hide: %s)', (hide) => {
    it("drops 'required' once nothing is legal, so that the model can answer", async () => {
      const { model, text } = await runScript(PIPELINE, ALL, { hide, toolChoice: 'required' });
      expect([...getToolChoices(model), text]).toEqual(['required', 'required', 'required', 'auto', 'done']);
    });

    it('forces a named tool only while it is legal', async () => {
      const { model } = await runScript(PIPELINE, ['search'], {
        hide,
        toolChoice: { type: 'tool', toolName: 'search' },
      });
      expect(getToolChoices(model)).toEqual(['tool', 'auto']);
    });

    it('sends no choice of a tool that is withheld, though it is set beside the spread', async () => {
      const model = createScriptedModel(['commit']);
      const settings = {
        ...buildRouter(PIPELINE).router.guide({ hide, maxViolations: 1 }),
        toolChoice: { type: 'tool', toolName: 'commit' },
      };
      await loops[loop]({ model, prompt: 'go', ...settings });
      expect(getToolChoices(model)).toEqual(['auto']);
    });

    it("lets a step's choice win over force", async () => {
      const tools = { think: { anytime: true, required: true } };
      const { model } = await runScript(tools, [], { hide, force: true, prepareStep: () => ({ toolChoice: 'none' }) });
      expect(getToolChoices(model)).toEqual(['none']);
      expect(model.requests[0].providerOptions?.openai).toBeUndefined();
    });
  });

  describe.each(['experimental_repairToolCall', 'repairToolCall'])('and a %s', (setting) => {
    it('evaluates a call whose input it has repaired', async () => {
      const tools = { ...REFUNDS, refund: { ...REFUNDS.refund, inputSchema: z.object({ orderId: z.number() }) } };
      const repair = async ({ toolCall }) => ({ ...toolCall, input: toolCall.input.replace(/"(\d)"/, '$1') });
      const call = (tool, orderId) => ({ tool, input: { orderId } });
      const script = [call('lookup', 1), call('refund', '2'), call('refund', '1')];
      const { ran, verdicts } = await runScript(tools, script, { [setting]: repair });
      expect({ ran, verdicts }).toEqual({ ran: ['lookup', 'refund'], verdicts: ['refund:requires'] });
    });

    it('does not ask it about a hidden call, which is refused', async () => {
      const repair = async ({ toolCall }) => ({ ...toolCall, toolName: 'review', input: '{}' });
      const { ran, verdicts } = await runScript(PIPELINE, ['search', { tool: 'commit', input: null }], {
        [setting]: repair,
      });
      expect({ ran, verdicts }).toEqual({ ran: ['search'], verdicts: ['commit:order'] });
    });

    it('keeps from the client a misspelt call that it turns into a hidden one', async () => {
      const tools = { ...PIPELINE, commit: { ...PIPELINE.commit, execute: undefined } };
      const repair = async ({ toolCall }) => ({ ...toolCall, toolName: 'commit' });
      const { text, violations } = await runScript(tools, ['Commit'], { [setting]: repair });
      expect([text, violations]).toMatchObject(['done', [{ next: 'commit', blocked: true }]]);
    });

    it('reports a misspelt call that it turns into a hidden one', async () => {
      const repair = async ({ toolCall }) => ({ ...toolCall, toolName: toolCall.toolName.toLowerCase() });
      const { ran, verdicts } = await runScript(PIPELINE, ['search', 'Commit', 'commit'], { [setting]: repair });
      expect({ ran, verdicts }).toEqual({ ran: ['search'], verdicts: ['commit:order', 'commit:order'] });
    });

    it('reports a hidden call when it throws', async () => {
      const repair = () => Promise.reject(new Error('no'));
      expect((await runScript(PIPELINE, ['commit'], { [setting]: repair })).verdicts).toEqual(['commit:order']);
    });
  });

  it.each(SDK_MAJOR === 7 ? ['onStepFinish', 'onStepEnd'] : ['onStepFinish'])('calls %s each step', async (setting) => {
    const callback = vi.fn();
    const { verdicts } = await runScript(PIPELINE, ['search', 'commit'], { [setting]: callback });
    expect(callback.mock.calls.map(([step]) => step.toolCalls[0]?.toolName)).toEqual(['search', 'commit', undefined]);
    expect(verdicts).toEqual(['commit:order']);
  });

  describe('and unrouted tools', () => {
    it('exposes them on every step, and they move nothing', async () => {
      const { sentTools, model } = await runScript(PIPELINE, ['search', 'clock'], {
        tools: { clock: createUnroutedTool() },
      });
      expect(sentTools.slice(1)).toEqual(Array(2).fill(['review', 'clock']));
      expect(getLastOutput(model.requests[2]).value).toBe('noon');
    });

    it('lets one stream', async () => {
      const clock = createUnroutedTool(async function* () {
        yield* ['tick', 'tock'];
      });
      expect(getLastOutput((await runScript(PIPELINE, ['clock'], { tools: { clock } })).model.requests[1]).value).toBe(
        'tock',
      );
    });

    it('keeps the methods of one that is an instance of a class', async () => {
      class Clock {
        inputSchema = z.object({});
        execute = async () => 12;
        toModelOutput() {
          return { type: 'text', value: 'twelve' };
        }
      }
      const { model } = await runScript(PIPELINE, ['clock'], { tools: { clock: new Clock() } });
      expect(getLastOutput(model.requests[1]).value).toBe('twelve');
    });

    it("leaves another router's tools to that router", async () => {
      const other = buildRouter(REFUNDS);
      const { ran } = await runScript(PIPELINE, ['search', 'refund', 'lookup', 'review'], {
        tools: other.router.tools,
      });
      expect([ran, other.ran, other.verdicts()]).toEqual([['search', 'review'], ['lookup'], ['refund:requires']]);
    });
  });
});
