import { expect, it } from 'vitest';
import { checkTrajectory } from '../../src/testing.js';
import { assertForScripts, summarizeViolations, TOOLS } from '../offline/agreement.js';
import { createScriptedModel, PASSES_ERRORS_ON } from '../support/model.js';
import { buildRouter } from '../support/routers.js';
import { createUiUserMessage, loops, sendChatRequest } from '../support/sdk.js';

const MODES = {
  'warn mode': [false, (router) => ({ tools: router.tools })],
  'strict mode': [true, (router) => ({ tools: router.tools })],
  'guide()': [true, (router) => router.guide({ maxViolations: 50 })],
  'guide() with hide': [true, (router) => router.guide({ maxViolations: 50, hide: true })],
} as any;

it.each(Object.keys(MODES))('finds in steps and model messages what %s reported', (mode) =>
  assertForScripts(async (script) => {
    const [strictMode, settings] = MODES[mode];
    const { router, violations } = buildRouter(TOOLS, { strictMode });
    const { steps, messages } = await loops.generateText({
      model: createScriptedModel(script),
      prompt: 'go',
      ...settings(router),
    });
    for (const trajectory of [steps, JSON.parse(JSON.stringify(steps)), messages]) {
      expect(summarizeViolations(checkTrajectory(router, trajectory).violations)).toEqual(
        summarizeViolations(violations),
      );
    }
  }, 40),
);

// Where errors are masked, a live run that is read from the messages takes an invalid call for one that threw.
it.runIf(PASSES_ERRORS_ON)('finds in UI messages what two turns reported', () =>
  assertForScripts(async (script) => {
    const { router, violations } = buildRouter(TOOLS, { strictMode: false });
    const model = createScriptedModel([...script, { text: 'more?' }, ...script]);
    const settings = { model, tools: router.tools, onError: () => {} };
    const chat = await sendChatRequest(
      [...(await sendChatRequest([createUiUserMessage('one')], settings)), createUiUserMessage('two')],
      settings,
    );
    expect(summarizeViolations(checkTrajectory(router, chat).violations)).toEqual(summarizeViolations(violations));
  }, 20),
);
