import { describe, expect, it, vi } from 'vitest';
import { createScriptedModel, getSentToolNames, SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { createSlowStore, createUnroutedTool, getLastOutput, runGuidedLoop } from './guide-support.js';

const getApprovalRequests = (steps) =>
  steps.flatMap(({ content }) => content).filter((part) => part.type === 'tool-approval-request' && !part.isAutomatic);

function appendApprovals({ steps, messages }, approved) {
  const content = getApprovalRequests(steps).map(({ approvalId }) => ({
    type: 'tool-approval-response',
    approvalId,
    approved,
  }));
  return [createUserMessage('go'), ...messages, { role: 'tool', content }];
}

const call = (tool, orderId) => ({ tool, input: { orderId } });

/** Each way to have a person asked about `tool`: the fields of the tool, and the options of guide(). */
const forms = {
  needsApproval: () => [{ needsApproval: true }, {}],
  'a toolApproval status': (tool) => [{}, { toolApproval: { [tool]: 'user-approval' } }],
  'a toolApproval function for the tool': (tool) => [{}, { toolApproval: { [tool]: async () => 'user-approval' } }],
  'one toolApproval function': (tool) => [
    {},
    { toolApproval: ({ toolCall }) => (toolCall.toolName === tool ? 'user-approval' : undefined) },
  ],
};

describe.runIf(SDK_MAJOR > 5).each(Object.keys(loops))('guide() with %s', (loop) => {
  describe.each(SDK_MAJOR === 7 ? Object.keys(forms) : ['needsApproval'])('and %s', (form) => {
    function runScript(tools, tool, script, routerOptions = {}) {
      const [fields, options] = forms[form](tool);
      return runGuidedLoop(loop, { ...tools, [tool]: { ...tools[tool], ...fields } }, script, options, routerOptions);
    }

    it('requests no approval for an illegal call', async () => {
      const script = [call('lookup', 1), call('refund', 2), [call('refund', 1), call('refund', 1)]];
      const { steps, ran, verdicts } = await runScript(REFUNDS, 'refund', script);
      expect(getApprovalRequests(steps).map(({ toolCall }) => toolCall.toolCallId)).toEqual(['call-2-0']);
      expect({ ran, verdicts }).toEqual({ ran: ['lookup'], verdicts: ['refund:requires', 'refund:parallel'] });
    });

    it('requests no approval for an illegal call while a store is slow', async () => {
      const [fields, options] = forms[form]('refund');
      const { router, verdicts } = buildRouter({ ...REFUNDS, refund: { ...REFUNDS.refund, ...fields } });
      const model = createScriptedModel([call('lookup', 1), call('refund', 2)]);
      const run = router.createRun({ id: 'a', store: createSlowStore() });
      const { steps } = await loops[loop]({ model, prompt: 'go', ...run.guide(options) });
      expect([getApprovalRequests(steps), verdicts()]).toEqual([[], ['refund:requires']]);
    });

    it('still asks in warn mode, where the call would run', async () => {
      const script = [call('lookup', 1), call('refund', 2)];
      const { steps, ran } = await runScript(REFUNDS, 'refund', script, { strictMode: false });
      expect([getApprovalRequests(steps).length, ran]).toEqual([1, ['lookup']]);
    });

    it.each([
      [true, ['search', 'review'], ['commit']],
      [false, ['search'], ['review']],
    ])('resumes from the answer %s', async (approved, ran, next) => {
      const first = await runScript(PIPELINE, 'review', ['search', 'review']);
      const model = createScriptedModel([]);
      await loops[loop]({
        model,
        messages: appendApprovals(first, approved),
        ...first.router.guide(forms[form]('review')[1]),
      });
      expect([first.ran, getSentToolNames(model), first.violations]).toEqual([ran, [next], []]);
    });

    it('runs an approved call once in a run, though the approval is sent twice', async () => {
      const first = await runScript(REFUNDS, 'refund', [call('lookup', 1), call('refund', 1)]);
      const messages = appendApprovals(first, true);
      const run = first.router.createRun({ messages });
      const resume = () =>
        loops[loop]({ model: createScriptedModel([]), messages, ...run.guide(forms[form]('refund')[1]) });
      await resume();
      await resume();
      expect(first.ran).toEqual(['lookup', 'refund']);
      expect(run.violations).toMatchObject([{ next: 'refund', reason: 'notAfter' }]);
    });
  });

  describe.runIf(SDK_MAJOR === 7)('and a toolApproval', () => {
    const CLIENT_REFUNDS = { ...REFUNDS, refund: { ...REFUNDS.refund, execute: undefined } };

    it("passes on the SDK's arguments, and the denial of a legal or an unrouted call", async () => {
      const search = vi.fn(() => ({ type: 'denied', reason: 'closed' }));
      const clock = createUnroutedTool(vi.fn());
      const options = { toolApproval: { search, clock: 'denied' }, tools: { clock } };
      const { ran, verdicts, model } = await runGuidedLoop(loop, PIPELINE, [call('search', 1), 'clock'], options);
      expect(search).toHaveBeenCalledExactlyOnceWith(
        { orderId: 1 },
        expect.objectContaining({ toolCallId: 'call-0-0' }),
      );
      expect(getLastOutput(model.requests[1])).toMatchObject({ type: 'execution-denied', reason: 'closed' });
      expect([ran, verdicts, clock.execute.mock.calls]).toEqual([[], [], []]);
    });

    it.each([
      ['one function', () => undefined],
      ['a status', { refund: 'not-applicable' }],
    ])('denies an illegal client-side call, says why, and stops in the end (%s)', async (_, toolApproval) => {
      const script = (_, step) => (step ? call('refund', 2) : call('lookup', 1));
      const { model, steps, verdicts } = await runGuidedLoop(loop, CLIENT_REFUNDS, script, { toolApproval });
      expect(getLastOutput(model.requests[2])).toMatchObject({
        type: 'execution-denied',
        reason: expect.stringContaining("call 'lookup'"),
      });
      expect([steps.length, verdicts]).toEqual([4, Array(3).fill('refund:requires')]);
    });

    it('does not deny a call that the provider has already run', async () => {
      const web = { type: 'provider', isProviderExecuted: true, id: 'scripted.web', args: {}, execute: undefined };
      const search = { tool: 'web', result: 'page' };
      const tools = { web: { ...web, anytime: true, maxCalls: 1 } };
      const { steps, violations } = await runGuidedLoop(loop, tools, [[search, search]], {
        toolApproval: () => undefined,
      });
      expect(steps[0].content.filter(({ type }) => type.startsWith('tool-approval'))).toEqual([]);
      expect(violations).toMatchObject([{ next: 'web', blocked: false }]);
    });
  });
});
