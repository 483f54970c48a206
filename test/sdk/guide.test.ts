import { stepCountIs } from 'ai';
import { describe, expect, it } from 'vitest';
import { ToolRouteViolation } from '../../src/index.js';
import { createScriptedModel, getSentToolNames, SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { createUnroutedTool, getLastOutput, getToolChoices, runGuidedLoop, WEB } from './guide-support.js';

const ALL = ['search', 'review', 'commit'];

const CONFIRMED = {
  search: { nextAllowed: ['confirm'], entry: true },
  confirm: { nextAllowed: ['commit'], execute: undefined },
  commit: { nextAllowed: [] },
};

describe.each(Object.keys(loops))('guide() with %s', (loop) => {
  const runScript = (...args) => runGuidedLoop(loop, ...(args as [any, any]));

  describe('the tool set of a step', () => {
    it('follows the graph, and ends in an answer', async () => {
      const { sentTools, text, verdicts } = await runScript(PIPELINE, ['search', 'review', 'commit']);
      expect(sentTools.slice(0, 3)).toEqual([['search'], ['review'], ['commit']]);
      expect({ text, verdicts }).toEqual({ text: 'done', verdicts: [] });
    });

    it('stays as it was after a failed call', async () => {
      const { sentTools } = await runScript(PIPELINE, ['search', { tool: 'review', input: { fail: true } }]);
      expect(sentTools.slice(1)).toEqual([['review'], ['review']]);
    });

    it('follows requires, notAfter and maxCalls', async () => {
      const tools = {
        login: { anytime: true, maxCalls: 1 },
        edit: { anytime: true, requires: ['login'], notAfter: ['publish'] },
        publish: { anytime: true, requires: ['edit'] },
      };
      const { sentTools } = await runScript(tools, ['login', 'edit', 'publish']);
      expect(sentTools).toEqual([['login'], ['edit'], ['edit', 'publish'], ['publish']]);
    });

    it('follows nextWhen', async () => {
      const tools = {
        test: { nextAllowed: ['fix', 'ship'], nextWhen: (output) => [output === 'green' ? 'ship' : 'fix'] },
        fix: { nextAllowed: ['test'] },
        ship: { nextAllowed: [] },
      };
      const { sentTools } = await runScript(tools, ['test', 'fix', { tool: 'test', input: { output: 'green' } }]);
      expect(sentTools.slice(1)).toEqual([['fix'], ['test'], ['ship']]);
    });

    it('has a tool that is legal with some input, and the guard evaluates the input', async () => {
      const call = (tool, orderId) => ({ tool, input: { orderId } });
      const script = [call('lookup', 1), call('refund', 2), call('refund', 1), call('refund', 1)];
      const { sentTools, ran, verdicts } = await runScript(REFUNDS, script);
      expect(sentTools).toEqual([['lookup'], ...Array(4).fill(['lookup', 'refund'])]);
      expect({ ran, verdicts }).toEqual({
        ran: ['lookup', 'refund'],
        verdicts: ['refund:requires', 'refund:notAfter'],
      });
    });

    it('continues from the history, with the start reopened', async () => {
      const { router, messages } = await runScript(PIPELINE, ['search', 'review']);
      const model = createScriptedModel([]);
      await loops[loop]({
        model,
        messages: [createUserMessage('go'), ...messages, createUserMessage('and now?')],
        ...router.guide(),
      });
      expect(getSentToolNames(model)).toEqual([['search', 'commit']]);
    });
  });

  describe('when nothing is legal', () => {
    it('exposes one tool, which the guard refuses', async () => {
      const { sentTools, model, ran, verdicts } = await runScript(PIPELINE, ['search', 'review', 'commit', 'search']);
      expect(sentTools.slice(3)).toEqual([['search'], ['search']]);
      expect(getToolChoices(model)).not.toContain('none');
      expect({ ran, verdicts }).toEqual({ ran: ['search', 'review', 'commit'], verdicts: ['search:order'] });
      expect(getLastOutput(model.requests[4]).value).toContain("'search' called after 'commit'");
    });

    it('blocks that tool in warn mode too, so that it invites no second payment', async () => {
      const tools = { pay: { anytime: true, maxCalls: 1 } };
      const { ran, violations } = await runScript(tools, ['pay', 'pay'], {}, { strictMode: false });
      expect([ran, violations]).toMatchObject([['pay'], [{ next: 'pay', blocked: true }]]);
    });

    it('exposes only the unrouted tools if there are any', async () => {
      const { sentTools } = await runScript(PIPELINE, ALL, { tools: { clock: createUnroutedTool() } });
      expect(sentTools.at(-1)).toEqual(['clock']);
    });
  });

  describe('a call to a hidden tool', () => {
    it.each([true, false])('never runs, and is reported once (strictMode: %s)', async (strictMode) => {
      const script = ['search', { tool: 'commit', id: 'early' }];
      const { ran, violations, warnings, model } = await runScript(PIPELINE, script, {}, { strictMode });
      expect(ran).toEqual(['search']);
      expect(violations).toMatchObject([
        { prev: 'search', next: 'commit', legalNext: ['review'], blocked: true, toolCallId: 'early' },
      ]);
      expect(warnings).toHaveLength(1);
      expect(getLastOutput(model.requests[2]).value).toBe(violations[0].message);
    });

    it.each([
      ['a tool that the guard runs', 'commit', {}],
      ['one whose input is invalid', 'commit', null],
      ['a client-side tool', 'confirm', { question: 'Sure?' }],
    ])('gives the model and the app the violation, for %s', async (_, tool, input) => {
      const { steps, model, violations } = await runScript(CONFIRMED, [{ tool, input }], {}, { strictMode: false });
      const error = steps[0].content.find((part) => part.error).error;
      expect([ToolRouteViolation.isInstance(error), error.next, error.blocked]).toEqual([true, tool, true]);
      expect(violations).toHaveLength(1);
      expect(getLastOutput(model.requests[1])).toEqual({ type: 'error-text', value: violations[0].message });
      if (input) expect(model.requests[1].prompt[1].content[0].input).toEqual(input);
    });

    it('keeps a client-side call from the client, though the repair function is replaced', async () => {
      const { router, verdicts } = buildRouter(CONFIRMED);
      const model = createScriptedModel(['confirm']);
      await loops[loop]({ model, prompt: 'go', ...router.guide(), experimental_repairToolCall: async () => null });
      expect(verdicts()).toEqual(['confirm:order']);
      expect(getLastOutput(model.requests[1]).value).toContain('legal next: [search]');
    });

    it('is reported on the last step', async () => {
      const { steps, verdicts } = await runScript(PIPELINE, ['search', 'commit'], { stopWhen: stepCountIs(2) });
      expect([steps.length, verdicts]).toEqual([2, ['commit:order']]);
    });

    it('is reported on a step that ends in a client-side call', async () => {
      const { steps, verdicts } = await runScript(CONFIRMED, ['search', ['commit', 'confirm']]);
      expect([steps.length, verdicts]).toEqual([2, ['commit:order']]);
    });

    it('is reported for each such call, and holds up no legal one', async () => {
      const { ran, verdicts } = await runScript(PIPELINE, ['search', ['commit', 'review', 'search']]);
      expect({ ran, verdicts }).toEqual({ ran: ['search', 'review'], verdicts: ['commit:order', 'search:order'] });
    });

    it('is reported with the rule that hid it, whatever its input', async () => {
      const { verdicts } = await runScript(REFUNDS, [{ tool: 'refund', input: null }, 'refund']);
      expect(verdicts).toEqual(['refund:requires', 'refund:requires']);
    });

    it('is not reported again by the next request', async () => {
      const { router, messages, violations } = await runScript(PIPELINE, ['commit']);
      const history = [createUserMessage('go'), ...messages, createUserMessage('again')];
      await loops[loop]({ model: createScriptedModel(['search']), messages: history, ...router.guide() });
      expect(violations).toHaveLength(1);
    });

    it('is no violation if the tool does not exist', async () => {
      const { verdicts, text } = await runScript(PIPELINE, ['invented']);
      expect({ verdicts, text }).toEqual({ verdicts: [], text: 'done' });
    });
  });

  describe.each([true, false])('tools that the guard cannot stop (hide: %s)', (hide) => {
    it('hides a client-side tool until it is legal, and counts its result', async () => {
      const { router, messages, verdicts, ran, ...first } = await runScript(
        CONFIRMED,
        ['confirm', 'search', 'confirm'],
        {
          hide,
        },
      );
      expect(first.sentTools.map((names) => names.includes('confirm'))).toEqual([false, false, true]);
      expect(verdicts).toEqual(['confirm:order']);

      const output = { type: 'text', value: 'yes' };
      const result = { type: 'tool-result', toolName: 'confirm', toolCallId: 'call-2-0', output };
      const history = [createUserMessage('go'), ...messages, { role: 'tool', content: [result] }];
      const model = createScriptedModel(['commit']);
      await loops[loop]({ model, messages: history, ...router.guide({ hide }) });
      expect(ran).toEqual(['search', 'commit']);
      expect(getSentToolNames(model).flat()).not.toContain('confirm');
    });

    it("hides a provider's tool until it is legal, and counts its result", async () => {
      const script = ['plan', [{ tool: 'web', result: 'page' }, 'clock'], 'write'];
      const { sentTools, ran, verdicts } = await runScript(WEB, script, {
        hide,
        tools: { clock: createUnroutedTool() },
      });
      expect(sentTools.map((names) => names.includes('web'))).toEqual([false, true, false, false]);
      expect({ ran, verdicts }).toEqual({ ran: ['plan', 'write'], verdicts: [] });
    });

    it('exposes nothing rather than an illegal one', async () => {
      const tools = { ...CONFIRMED, search: { ...CONFIRMED.search, execute: undefined } };
      const { sentTools } = await runScript(tools, [], { hide, activeTools: ['confirm'] });
      expect(sentTools).toEqual([[]]);
    });
  });

  describe('hide: false', () => {
    it('sends the same definitions on every step, and leaves the refusing to the guard', async () => {
      const { model, ran, verdicts } = await runScript(PIPELINE, ['search', 'commit', 'review', 'commit'], {
        hide: false,
      });
      expect(model.requests[0].tools).toHaveLength(3);
      expect(new Set(model.requests.map(({ tools }) => JSON.stringify(tools))).size).toBe(1);
      expect({ ran, verdicts }).toEqual({ ran: ['search', 'review', 'commit'], verdicts: ['commit:order'] });
      expect(getLastOutput(model.requests[2]).value).toContain('legal next: [review]');
    });

    it("sets OpenAI's allowedTools over the call's own, where prepareStep can", async () => {
      const model = createScriptedModel([]);
      const providerOptions = { openai: { allowedTools: { toolNames: ['commit'] } } };
      await loops[loop]({
        model,
        prompt: 'go',
        providerOptions,
        ...buildRouter(PIPELINE).router.guide({ hide: false }),
      });
      const { toolNames } = model.requests[0].providerOptions.openai.allowedTools;
      expect(toolNames).toEqual(SDK_MAJOR === 5 ? ['commit'] : ['search']);
    });

    it("tells the rules in the descriptions, and leaves the router's own alone", async () => {
      const tools = {
        login: { description: 'Signs in.', entry: true, nextAllowed: ['pay'] },
        pay: { nextAllowed: [], requires: ['login'], maxCalls: 1 },
        help: { anytime: true },
      };
      const { model, router } = await runScript(tools, [], { hide: false });
      expect(model.requests[0].tools.map(({ description }) => description)).toEqual([
        'Signs in.\n\nRules: may come first; may be followed by: pay; helps unlock: pay.',
        "Rules: may not come first; may be followed by: nothing; requires 'login'; at most 1x.",
        'Rules: may come anywhere in the order.',
      ]);
      expect(router.tools.login.description).toBe('Signs in.');
    });

    it.runIf(SDK_MAJOR === 7)('adds them to a description that is a function', async () => {
      const { model } = await runScript({ help: { anytime: true, maxCalls: 2, description: () => 'Helps.' } }, [], {
        hide: false,
      });
      expect(model.requests[0].tools[0].description).toBe('Helps.\n\nRules: at most 2x.');
    });
  });

  describe('stopping', () => {
    const THINK = { think: { anytime: true } };

    it('stops after 20 steps', async () => {
      expect((await runScript(THINK, () => 'think')).steps).toHaveLength(20);
    });

    it('lets stopWhen go past 20, and takes a list', async () => {
      expect((await runScript(THINK, () => 'think', { stopWhen: stepCountIs(22) })).steps).toHaveLength(22);
      const stopWhen = [stepCountIs(9), async ({ steps }) => steps.length === 2];
      expect((await runScript(THINK, () => 'think', { stopWhen })).steps).toHaveLength(2);
    });

    it.each([true, false])('stops after three refused steps in a row (hide: %s)', async (hide) => {
      const { steps, verdicts } = await runScript(PIPELINE, () => 'commit', { hide, stopWhen: stepCountIs(9) });
      expect([steps.length, verdicts.length]).toEqual([3, 3]);
    });

    it.each([
      [1, 1],
      [5, 5],
      [Infinity, 20],
    ])('with maxViolations: %s, stops after %s', async (maxViolations, length) => {
      expect((await runScript(PIPELINE, () => ['commit', 'commit'], { maxViolations })).steps).toHaveLength(length);
    });

    it.each([
      ['a legal call', 'review'],
      ['a legal call beside a refused one', ['commit', 'review']],
      ['a call that fails', { tool: 'review', input: { fail: true } }],
      ['an unrouted call', ['commit', 'clock']],
    ])('counts afresh after %s', async (_, between) => {
      const script = ['search', 'search', 'search', between, 'search', 'search'];
      expect((await runScript(PIPELINE, script, { tools: { clock: createUnroutedTool() } })).text).toBe('done');
    });

    it('does not count the calls that warn mode runs', async () => {
      const { ran } = await runScript(PIPELINE, Array(4).fill('commit'), { hide: false }, { strictMode: false });
      expect(ran).toHaveLength(4);
    });
  });

  describe('force', () => {
    const REVIEWED = { ...PIPELINE, review: { ...PIPELINE.review, required: true } };

    it('is off by default', async () => {
      expect(getToolChoices((await runScript(REVIEWED, ['search'])).model)).toEqual(['auto', 'auto']);
    });

    it('asks for a call until the required tool has succeeded', async () => {
      const script = ['search', { tool: 'review', input: { fail: true } }, 'review'];
      const { model } = await runScript(REVIEWED, script, { force: true });
      expect(getToolChoices(model)).toEqual(['required', 'required', 'required', 'auto']);
    });

    it('does not ask when nothing is legal', async () => {
      const tools = { start: { nextAllowed: ['quit', 'sign'] }, quit: { nextAllowed: [] } };
      const options = { force: true, tools: { clock: createUnroutedTool() } };
      const { model } = await runScript(
        { ...tools, sign: { nextAllowed: [], required: true } },
        ['start', 'quit'],
        options,
      );
      expect(getToolChoices(model)).toEqual(['required', 'required', 'auto']);
    });

    it('does not ask while the store cannot be read', async () => {
      const store = { load: () => Promise.reject(new Error('down')), save: async () => true };
      const { router, ran } = buildRouter(REVIEWED);
      const model = createScriptedModel(['search']);
      await loops[loop]({ model, prompt: 'go', ...router.createRun({ id: 'a', store }).guide({ force: true }) });
      expect({ ran, choices: getToolChoices(model) }).toEqual({ ran: [], choices: ['auto', 'auto'] });
    });
  });
});

it.each([
  [null, 'guide() options: expected object, got null'],
  [{ hide: 'no' }, 'options.hide: expected boolean'],
  [{ force: 1 }, 'options.force: expected boolean'],
  [{ maxViolations: 0 }, 'options.maxViolations: expected a whole number'],
  [{ maxViolations: 1.5 }, 'options.maxViolations: expected a whole number'],
  [{ maxViolations: Number.NaN }, 'options.maxViolations: expected'],
  [{ prepareStep: {} }, 'options.prepareStep: expected function'],
  [{ stopWhen: 5 }, 'options.stopWhen: expected function or array'],
  [{ activeTools: 'search' }, 'options.activeTools: expected array'],
  [{ toolApproval: true }, 'options.toolApproval: expected function or object'],
  [{ repairToolCall: true }, 'options.repairToolCall: expected function'],
  [{ toolAproval: {} }, 'options.toolAproval is unknown'],
  [{ tools: [createUnroutedTool()] }, 'options.tools: expected object, got array'],
  [{ tools: { clock: undefined } }, 'options.tools.clock: expected object, got undefined'],
  [{ tools: { review: createUnroutedTool() } }, "'review', which the router already has"],
])('guide(%o) is a clear error', (options, message) => {
  expect(() => buildRouter(PIPELINE).router.guide(options)).toThrow(message);
});
