import { describe, expect, it } from 'vitest';
import { bindingModes } from '../support/binding-modes.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { loops } from '../support/sdk.js';

describe.each(Object.keys(loops))('%s', (loop) => {
  describe.each(Object.keys(bindingModes))('with %s', (bindingMode) => {
    async function runScript(script) {
      const built = buildRouter(PIPELINE);
      await bindingModes[bindingMode](built.router, (settings) =>
        loops[loop]({ model: createScriptedModel(script), prompt: 'go', ...settings }),
      );
      return { ran: built.ran, verdicts: built.verdicts() };
    }

    it('blocks commit after search, and lets the model recover', async () => {
      expect(await runScript(['search', 'commit', 'review', 'commit'])).toEqual({
        ran: ['search', 'review', 'commit'],
        verdicts: ['commit:order'],
      });
    });

    it('does not unlock commit with a failed review', async () => {
      expect(await runScript(['search', { tool: 'review', input: { fail: true } }, 'commit'])).toEqual({
        ran: ['search', 'review'],
        verdicts: ['commit:order'],
      });
    });

    it('does not commit in the step that reviews', async () => {
      expect(await runScript(['search', ['review', 'commit']])).toEqual({
        ran: ['search', 'review'],
        verdicts: ['commit:order'],
      });
    });

    it('commits once when asked twice in one step', async () => {
      expect(await runScript(['search', 'review', ['commit', 'commit']])).toEqual({
        ran: ['search', 'review', 'commit'],
        verdicts: ['commit:parallel'],
      });
    });
  });
});
