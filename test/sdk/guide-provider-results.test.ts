import { describe, expect, it } from 'vitest';
import { createScriptedModel, getSentToolNames } from '../support/model.js';
import { buildRouter } from '../support/routers.js';
import { loops } from '../support/sdk.js';
import { createSlowStore, mapResponses, runGuidedLoop, WEB } from './guide-support.js';

describe.each(Object.keys(loops))('guide() with %s', (loop) => {
  const runScript = (...args) => runGuidedLoop(loop, ...(args as [any, any]));

  describe.each([true, false])("a provider's result, and a call after it in one response (hide: %s)", (hide) => {
    const web = (result, more = {}) => ({ tool: 'web', result, ...more });

    it('is legal', async () => {
      const { ran, verdicts } = await runScript(WEB, ['plan', [web('page'), 'write'], 'write'], { hide });
      expect({ ran, verdicts }).toEqual({ ran: ['plan', 'write'], verdicts: ['write:order'] });
    });

    it('is legal in a stored run, which counts the call once', async () => {
      const tools = {
        web: { ...WEB.web, nextAllowed: undefined, anytime: true, maxCalls: 2 },
        write: { anytime: true, requires: ['web'] },
      };
      const { router, ran, verdicts } = buildRouter(tools);
      const store = createSlowStore();
      const model = createScriptedModel([[web('page'), 'write'], { text: 'done' }, [web('page'), 'write']]);
      for (const prompt of ['go', 'again']) {
        await loops[loop]({ model, prompt, ...router.createRun({ id: 'a', store }).guide({ hide }) });
      }
      expect([ran, verdicts()]).toEqual([['write', 'write'], []]);
      expect(getSentToolNames(model).map((names) => names.includes('web'))).toEqual([true, true, true, false]);
    });

    it('is not taken for the result of a second call of its tool', async () => {
      const tools = {
        ...WEB,
        web: { ...WEB.web, nextAllowed: ['web', 'write'], nextWhen: (next) => [next] },
        note: { anytime: true },
      };
      const { router, ran, verdicts } = buildRouter(tools);
      const model = createScriptedModel(['plan', ['note', web('web'), web('write')], 'write']);
      await loops[loop]({ model, prompt: 'go', ...router.createRun().guide({ hide }) });
      expect([ran, verdicts()]).toEqual([['plan', 'note', 'write'], []]);
    });

    async function runChanged(script, change) {
      const { router, ran, verdicts } = buildRouter(WEB);
      await loops[loop]({
        model: mapResponses(createScriptedModel(script), change),
        prompt: 'go',
        ...router.guide({ hide }),
      });
      return { ran, verdicts: verdicts() };
    }

    it.each([
      [
        'the provider calls an error',
        (parts) => parts.map((part) => (part.result ? { ...part, isError: true } : part)),
      ],
      ['looks like an error', (parts) => parts.map((part) => (part.result ? { ...part, result: { error: 1 } } : part))],
      ['comes after the call', (parts) => parts.toSorted((a, b) => +!!a.result - +!!b.result)],
    ])('is refused if the result %s', async (_, change) => {
      expect(await runChanged(['plan', [web('page'), 'write']], change)).toEqual({
        ran: ['plan'],
        verdicts: ['write:order'],
      });
    });

    it('still evaluates the calls around it as one step', async () => {
      const tools = { web: { ...WEB.web, nextAllowed: undefined, anytime: true }, pay: { anytime: true, maxCalls: 1 } };
      const { ran, verdicts } = await runScript(tools, [['pay', web('page'), 'pay']], { hide });
      expect({ ran, verdicts }).toEqual({ ran: ['pay'], verdicts: ['pay:parallel'] });
    });
  });
});
