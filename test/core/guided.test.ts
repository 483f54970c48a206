import { generateText } from 'ai';
import { expect, it } from 'vitest';
import { createScriptedModel } from '../support/model.js';
import { buildRouter } from '../support/routers.js';

it('in warn mode, a call of a withheld tool is blocked by only the rules that withheld it', async () => {
  const pay = { requires: ['read'], checks: [{ test: () => false, mode: 'warn' }] };
  const { router, ran, violations } = buildRouter({ read: {}, pay }, { strictMode: false });
  await generateText({ model: createScriptedModel(['pay']), prompt: 'Pay.', ...router.createRun().guide() });
  expect(ran).toEqual([]);
  expect(violations).toMatchObject([
    {
      blocked: true,
      rules: [
        { reason: 'requires', mode: 'block' },
        { reason: 'check', mode: 'warn' },
      ],
    },
  ]);
});
