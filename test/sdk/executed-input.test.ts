import { describe, expect, it } from 'vitest';
import { defineFacts } from '../../src/index.js';
import { memoryStore } from '../stores/memory-store.js';
import { createConversation, createOrderCall, findParts } from '../support/conversation.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, REFUNDS, sleep } from '../support/routers.js';
import { loops } from '../support/sdk.js';

const wrapTools = (tools, wrap) =>
  Object.fromEntries(
    Object.entries<any>(tools).map(([name, tool]) => [name, { ...tool, execute: wrap(tool.execute, name) }]),
  );

describe.each(Object.keys(loops))('%s', (loop) => {
  const runLoop = (script, tools) => loops[loop]({ model: createScriptedModel(script), prompt: 'go', tools });

  describe('a wrapper that changes the input', () => {
    const upperCased = (tools) =>
      wrapTools(tools, (execute) => (input, options) => execute({ orderId: input.orderId.toUpperCase() }, options));

    it.each([
      ['in two steps', [createOrderCall('refund', 'A1'), createOrderCall('refund', 'a1')], 'refund:notAfter'],
      ['in one step', [[createOrderCall('refund', 'a1'), createOrderCall('refund', 'A1')]], 'refund:parallel'],
    ])('has the input that runs evaluated, %s', async (_, refunds, verdict) => {
      const { router, ran, verdicts } = buildRouter(REFUNDS);
      await runLoop([createOrderCall('lookup', 'a1'), ...refunds], upperCased(router.createRun().tools));
      expect([ran, verdicts()]).toEqual([['lookup', 'refund'], [verdict]]);
    });

    it.runIf(SDK_MAJOR > 5)('has the input that ran counted, from the messages alone', async () => {
      const { router, ran, verdicts } = buildRouter(REFUNDS);
      const [chat, tools] = [createConversation(loop), upperCased(router.tools)];
      await chat.sendMessage(
        [createOrderCall('lookup', 'a1'), createOrderCall('refund', 'a1'), createOrderCall('refund', 'a1')],
        { tools },
      );
      await chat.sendMessage([createOrderCall('refund', 'A1')], { tools });
      expect([ran, verdicts()]).toEqual([['lookup', 'refund'], Array(2).fill('refund:notAfter')]);
    });

    it.runIf(SDK_MAJOR > 5)('does not turn a call legal that skipped its approval', async () => {
      const { router, ran } = buildRouter({ ...REFUNDS, refund: { ...REFUNDS.refund, needsApproval: true } });
      await runLoop(
        [createOrderCall('lookup', 'a1'), createOrderCall('refund', 'a1')],
        upperCased(router.createRun().tools),
      );
      expect(ran).toEqual(['lookup']);
    });
  });

  it('binds an output that is a getter, from the messages alone', async () => {
    class Draft {
      get id() {
        return 7;
      }
    }
    const bound = [{ tool: 'draft', same: { id: 'output.id' } }];
    const { router, ran, verdicts } = buildRouter({
      draft: { anytime: true, execute: () => new Draft() },
      send: { anytime: true, requires: bound },
      redo: { anytime: true, notAfter: bound },
    });
    const chat = createConversation(loop);
    await chat.sendMessage(['draft'], { tools: router.tools });
    await chat.sendMessage(
      ['send', 'redo'].map((tool) => ({ tool, input: { id: 7 } })),
      { tools: router.tools },
    );
    expect([ran, verdicts()]).toEqual([['send'], ['redo:notAfter']]);
  });

  it('takes a BigInt for a result', async () => {
    const count = { anytime: true, execute: () => 10n, succeeded: (rows) => rows > 0n };
    const { router, ran } = buildRouter({ count, report: { anytime: true, requires: ['count'] } });
    await runLoop(['count', 'report'], router.tools);
    expect(ran).toEqual(['report']);
  });

  describe('what toModelOutput hides', () => {
    const codes = defineFacts('codes');
    const issue = {
      anytime: true,
      execute: () => ({ code: 'S3CRET' }),
      toModelOutput: () => ({ type: 'text', value: 'sent' }),
    };
    const redeem = { tool: 'redeem', input: { code: 'guess' } };

    describe.each([
      ['a binding', { issue, redeem: { anytime: true, requires: [{ tool: 'issue', same: { code: 'output.code' } }] } }],
      [
        'a fact',
        {
          issue: { ...issue, remember: ({ code }, facts) => facts(codes).set(code, true) },
          redeem: { anytime: true, checks: [({ code }, facts) => facts(codes).has(code)] },
        },
      ],
    ])('from %s', (_, tools) => {
      it('is in no message and no request, and a persistent run still has it', async () => {
        const { router, ran } = buildRouter(tools);
        const model = createScriptedModel(['issue', redeem]);
        const run = router.createRun();
        const { messages } = await loops[loop]({ model, prompt: 'go', tools: run.tools });
        expect(JSON.stringify([messages, model.requests])).not.toContain('S3CRET');
        await run.tools.redeem.execute({ code: 'S3CRET' });
        expect(ran).toEqual(['redeem']);
      });

      it('is an error that names the fix in a run read from messages', async () => {
        const { router, ran } = buildRouter(tools);
        const [{ error }] = findParts(await runLoop(['issue', redeem], router.tools), 'tool-error');
        expect([ran, error.message]).toEqual([[], expect.stringMatching(/needs results .* `store`/)]);
      });
    });
  });

  it('has no times in a run read from messages, and says so', async () => {
    const { router, ran } = buildRouter({ sms: { anytime: true, limits: [{ max: 1, withinMs: 60_000 }] } });
    const [{ error }] = findParts(await runLoop(['sms', 'sms'], router.tools), 'tool-error');
    expect([ran, error.message]).toEqual([['sms'], expect.stringMatching(/needs times .* `store`/)]);
  });

  describe('a step whose order matters', () => {
    function createCodingFixture() {
      const log: string[] = [];
      const body = (name, ms) => async () => {
        log.push(`${name} starts`);
        await sleep(ms);
        log.push(`${name} ends`);
      };
      const tools = {
        edit: { entry: true, nextAllowed: ['test'], execute: body('edit', 20) },
        test: { entry: true, nextAllowed: ['commit'], execute: body('test', 0) },
        commit: { nextAllowed: [] },
      };
      return { ...buildRouter(tools), log };
    }

    it.each([false, true])('runs in that order, stored: %s', async (stored) => {
      const { router, log, ran } = createCodingFixture();
      await runLoop(
        [['edit', 'test'], 'commit'],
        (stored ? router.createRun({ id: 'a', store: memoryStore() }) : router).tools,
      );
      expect([log, ran]).toEqual([['edit starts', 'edit ends', 'test starts', 'test ends'], ['commit']]);
    });

    it('does not wait for ever for a call that a wrapper drops', async () => {
      const { router, log, verdicts } = createCodingFixture();
      await runLoop(
        [['edit', 'test']],
        wrapTools(router.tools, (execute, name) => (name === 'edit' ? () => 'cached' : execute)),
      );
      expect([log, verdicts()]).toEqual([[], ['test:parallel']]);
    });
  });
});

describe('run.tools', () => {
  it('can be frozen, and copied by descriptors, and still goes through the store', async () => {
    const { router, ran } = buildRouter({ pay: { anytime: true, maxCalls: 1 } });
    const store = memoryStore();
    for (const _request of [1, 2]) {
      const tools = Object.freeze(router.createRun({ id: 'chat', store }).tools);
      await createConversation().sendMessage(['pay'], {
        tools: Object.defineProperties({}, Object.getOwnPropertyDescriptors(tools)),
      });
    }
    expect(ran).toEqual(['pay']);
  });
});
