import { stepCountIs } from 'ai';
import { describe, expect, it } from 'vitest';
import { checkTrajectory } from '../../src/testing.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter } from '../support/routers.js';
import { createUiUserMessage, createUserMessage, loops, sendChatRequest } from '../support/sdk.js';
import { createUnroutedTool, runGuidedLoop } from './guide-support.js';

const createTools = (options = {}) => ({ edit: {}, runTests: { required: { after: ['edit'], ...options } } });
const EARLY = { text: 'All done.' };

describe.each(Object.keys(loops))('guide() with %s', (loop) => {
  it('reminds the model after a text answer, and continues the loop', async () => {
    const script = ['edit', EARLY, 'runTests'];
    const { model, ran, verdicts, steps, messages, text } = await runGuidedLoop(
      loop,
      createTools({ hint: 'Run npm test.' }),
      script,
    );
    expect([ran, verdicts, text]).toEqual([['edit', 'runTests'], [], 'done']);
    expect(model.requests[2].prompt.slice(-2)).toMatchObject([
      { role: 'assistant', content: [{ type: 'text', text: 'All done.' }] },
      {
        role: 'user',
        content: [{ text: expect.stringContaining("'runTests' is required after 'edit' (Run npm test.)") }],
      },
    ]);
    expect(steps.map(({ usage }) => usage.inputTokens)).toEqual([1, 2, 1]);
    expect(JSON.stringify([messages, model.requests[3].prompt])).not.toContain('reminder');
  });

  it.each([
    [undefined, 2],
    [1, 1],
    [0, 0],
  ])('with maxReminders: %s, reminds %i times and then reports', async (maxReminders, reminderCount) => {
    const { model, verdicts } = await runGuidedLoop(loop, createTools(), ['edit'], { maxReminders });
    expect([model.requests.length, verdicts]).toEqual([2 + reminderCount, ['runTests:incomplete']]);
  });

  it.each([
    ['nothing is outstanding', createTools(), [], {}, []],
    ['the rule only warns', createTools({ mode: 'warn' }), ['edit'], {}, ['runTests:incomplete']],
    ['the rule is required: true', { edit: {}, runTests: { required: true } }, ['edit'], {}, []],
    ['toolChoice is none', createTools({ after: ['<user>'] }), [], { toolChoice: 'none' }, ['runTests:incomplete']],
  ])('sends no reminder if %s', async (_, tools, script, options, expected) => {
    const { model, verdicts } = await runGuidedLoop(loop, tools, script, options);
    expect([model.requests.length, verdicts]).toEqual([script.length + 1, expected]);
  });

  it('reports when a stop condition ends the loop, and not when a client tool pauses it', async () => {
    const stopped = await runGuidedLoop(loop, createTools(), ['edit'], { stopWhen: stepCountIs(1) });
    const paused = await runGuidedLoop(loop, { ...createTools(), confirm: { execute: undefined } }, [
      'edit',
      'confirm',
    ]);
    expect([stopped.verdicts, paused.verdicts]).toEqual([['runTests:incomplete'], []]);
  });

  it('counts reminders for each request when the settings are reused', async () => {
    const settings = buildRouter(createTools()).router.guide({ maxReminders: 1 });
    for (const model of [createScriptedModel(['edit']), createScriptedModel(['edit'])]) {
      await loops[loop]({ model, prompt: 'go', ...settings });
      expect(model.requests).toHaveLength(3);
    }
  });

  it("does not remind a subagent of its parent's obligation", async () => {
    const { router, verdicts } = buildRouter(createTools());
    const run = router.createRun();
    const model = createScriptedModel(['edit']);
    const delegate = createUnroutedTool(async () => (await loops[loop]({ model, prompt: 'sub', ...run.guide() })).text);
    await loops[loop]({
      model: createScriptedModel(['delegate', 'runTests']),
      prompt: 'go',
      ...run.guide({ tools: { delegate } }),
    });
    expect([model.requests.length, verdicts()]).toEqual([2, []]);
  });

  it('takes a reminder for no user message, live or offline', async () => {
    const { router, verdicts } = buildRouter({
      ...createTools(),
      deploy: { requires: [{ tool: '<user>', since: ['edit'] }] },
      send: { provenance: [{ fields: ['to'], from: ['<user>'] }] },
    });
    const script = ['edit', EARLY, ['runTests', 'deploy', { tool: 'send', input: { to: 'reminder' } }]];
    const { messages } = await loops[loop]({
      model: createScriptedModel(script),
      prompt: 'go',
      ...router.createRun().guide(),
    });
    expect(verdicts().toSorted()).toEqual(['deploy:requires', 'send:provenance']);
    const { violations } = checkTrajectory(router, [createUserMessage('go'), ...messages]);
    expect(violations.map(({ reason }) => reason)).toEqual(['requires', 'provenance']);
  });

  it("rejects with the error of a reminder's request", async () => {
    const script = (_, step) => ['edit', EARLY][step] ?? Promise.reject(new Error('overloaded'));
    await expect(runGuidedLoop(loop, createTools(), script)).rejects.toThrow('overloaded');
  });

  it('with force, reports a text answer and throws', async () => {
    const { router, verdicts } = buildRouter({ runTests: { required: true } });
    const request = loops[loop]({ model: createScriptedModel([]), prompt: 'go', ...router.guide({ force: true }) });
    await expect(request).rejects.toThrow("'runTests' is required and has not succeeded");
    expect(verdicts()).toEqual(['runTests:incomplete']);
  });
});

it('shows a chat UI one assistant message with no reminder', async () => {
  const { router } = buildRouter(createTools());
  const model = createScriptedModel(['edit', EARLY, 'runTests']);
  const [, reply, ...rest] = await sendChatRequest([createUiUserMessage('go')], { model, ...router.guide() });
  const parts = reply.parts.filter(({ type }) => type !== 'step-start').map(({ type, text }) => text ?? type);
  expect([parts, rest]).toEqual([['tool-edit', 'All done.', 'tool-runTests', 'done'], []]);
});

it.each([-1, 1.5, Infinity])('rejects maxReminders: %s', (maxReminders) => {
  expect(() => buildRouter(createTools()).router.guide({ maxReminders })).toThrow('options.maxReminders');
});
