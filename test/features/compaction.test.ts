import { createSummaryMessage, mapToolResults, pruneMessages } from 'ai';
import { describe, expect, it } from 'vitest';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { bindingModes } from './binding-modes.js';

const PAYMENT = {
  login: { anytime: true },
  pay: { anytime: true, maxCalls: 1 },
  view: { anytime: true, requires: ['login'] },
};
const STATEFUL_MODES = ['guide()', 'a scope'];

const summary = () => createSummaryMessage('So far so good.');
const compactions = {
  'a summary': ({ messages }) => (messages.length > 1 ? { messages: [summary()] } : {}),
  pruneMessages: ({ messages }) => ({ messages: pruneMessages({ messages, toolCalls: 'all' }) }),
};

describe.each(['generateText', 'streamText'])('compaction with %s', (loop) => {
  async function runScript(bindingMode, tools, script, prepareStep) {
    const { router, ran, verdicts } = buildRouter(tools);
    await bindingModes[bindingMode](router, { prepareStep }, (settings) =>
      loops[loop]({ model: createScriptedModel(script), prompt: 'go', ...settings }),
    );
    return { ran, verdicts: verdicts() };
  }

  describe.each(Object.entries(compactions))('by %s', (_, prepareStep) => {
    it.each(STATEFUL_MODES)('changes no verdict with %s', async (bindingMode) => {
      expect(await runScript(bindingMode, PIPELINE, ['search', 'search', 'review', 'commit'], prepareStep)).toEqual({
        ran: ['search', 'review', 'commit'],
        verdicts: ['search:order'],
      });
      expect(await runScript(bindingMode, PAYMENT, ['login', 'pay', 'pay', 'view'], prepareStep)).toEqual({
        ran: ['login', 'pay', 'view'],
        verdicts: ['pay:maxCalls'],
      });
    });
  });

  it('by a summary fails closed with bare router.tools, which cannot count what it replaced', async () => {
    const { router, ran, warnings } = buildRouter(PAYMENT);
    const model = createScriptedModel(['pay', 'pay', 'login']);
    await loops[loop]({ model, prompt: 'go', tools: router.tools, prepareStep: compactions['a summary'] });
    expect(ran).toEqual(['pay', 'login']);
    expect(warnings).toEqual([expect.stringContaining('A limit after a summary needs a run that remembers')]);
  });

  it('by pruning, which leaves no mark, makes bare router.tools forget a prerequisite and a limit', async () => {
    expect(
      await runScript('bare router.tools', PAYMENT, ['login', 'pay', 'pay', 'view'], compactions.pruneMessages),
    ).toEqual({
      ran: ['login', 'pay', 'pay'],
      verdicts: ['view:requires'],
    });
  });

  it.each(Object.keys(bindingModes))(
    'takes a summary after the last call for no new turn, with %s',
    async (bindingMode) => {
      const prepareStep = ({ messages }) => ({ messages: [...messages, summary()] });
      expect((await runScript(bindingMode, PIPELINE, ['search', 'search'], prepareStep)).verdicts).toEqual([
        'search:order',
      ]);
    },
  );

  describe('by mapToolResults, which rewrites a returned failure', () => {
    const prepareStep = ({ messages }) => ({
      messages: mapToolResults(messages, () => ({ type: 'text', value: '[cut]' })),
    });
    const script = [{ tool: 'login', input: { output: { isError: true } } }, 'view'];

    it.each(STATEFUL_MODES)('leaves it a failure with %s', async (bindingMode) => {
      expect(await runScript(bindingMode, PAYMENT, script, prepareStep)).toEqual({
        ran: ['login'],
        verdicts: ['view:requires'],
      });
    });

    it('is believed by bare router.tools', async () => {
      expect((await runScript('bare router.tools', PAYMENT, script, prepareStep)).ran).toEqual(['login', 'view']);
    });
  });

  it('keeps a limit across requests with a compacted history, given a snapshot', async () => {
    const { router, ran, verdicts } = buildRouter(PAYMENT);
    const first = router.createRun();
    await loops[loop]({ model: createScriptedModel(['login', 'pay']), prompt: 'go', ...first.guide() });
    const second = router.createRun({ state: first.snapshot() });
    const messages = [summary(), createUserMessage('again')];
    await loops[loop]({ model: createScriptedModel(['pay', 'view']), messages, ...second.guide() });
    expect([ran, verdicts()]).toEqual([['login', 'pay', 'view'], ['pay:maxCalls']]);
  });
});
