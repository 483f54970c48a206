import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { memoryStore } from '../../src/testing.js';
import { interceptStore } from '../stores/shared/intercept-store.js';
import { createOrderCall, findParts } from '../support/conversation.js';
import { SDK_MAJOR } from '../support/model.js';
import { bindings, createStoredChat } from './stored-chat.js';

const toolApproval = { refund: 'user-approval' };
const REFUND = createOrderCall('refund', 'A', { amount: 60 });

/** Each way to ask about `refund`: the tool's fields, and the SDK settings of a run. */
const FORMS: Record<string, any> = {
  ...Object.fromEntries(
    Object.entries(bindings).flatMap(([binding, getSettings]) => [
      [`needsApproval and ${binding}`, { fields: { needsApproval: true }, getSettings }],
      [
        `mode: 'ask' and ${binding}`,
        { fields: { checks: [{ id: 'small', test: () => false, mode: 'ask' }] }, getSettings },
      ],
    ]),
  ),
  ...(SDK_MAJOR === 7 && {
    'guide({ toolApproval })': { getSettings: (run) => run.guide({ toolApproval }) },
    'toolApproval beside run.tools': { getSettings: (run) => ({ tools: run.tools, toolApproval }) },
    'toolApproval beside guide()': { getSettings: (run) => ({ ...run.guide(), toolApproval }) },
  }),
};

describe.runIf(SDK_MAJOR > 5).each(['generateText', 'streamText'])('a stored run with %s', (loop) => {
  describe.each(Object.keys(FORMS))('and %s', (form) => {
    async function ask(extraFields = {}, wrapTool = (tool) => tool) {
      const { fields, getSettings } = FORMS[form];
      const chat = createStoredChat({ refund: { ...fields, ...extraFields } }, { loop });
      const createSettings = (options?) => {
        const settings = getSettings(chat.createRun(options));
        return { ...settings, tools: { refund: wrapTool(settings.tools.refund) } };
      };
      await chat.sendMessage([REFUND], createSettings());
      const asked = structuredClone(chat.messages);
      expect(chat.ran).toEqual([]);

      /** Sends the history as it was when the approval was asked, with an answer. */
      function answer(approved, edit = (json) => json) {
        chat.messages.splice(0, Infinity, ...JSON.parse(edit(JSON.stringify(asked))));
        chat.approve(approved);
        // The SDK calls no tool callback for a denial, so bare tools learn of it only from `messages`.
        const passesMessages = !approved && form.includes('run.tools');
        return chat.resume([], createSettings({ messages: passesMessages ? chat.messages : undefined }));
      }
      const getRefusals = () => chat.violations.filter(({ blocked }) => blocked).map(({ reason }) => reason);
      return { chat, answer, getRefusals };
    }

    it('runs an approved call once, however often the approval is sent', async () => {
      const { chat, answer, getRefusals } = await ask();
      await answer(true);
      expect(chat.ran).toEqual(['refund']);
      await answer(true);
      expect([chat.ran, getRefusals()]).toEqual([['refund'], ['approval']]);
    });

    it('refuses an approval after its denial', async () => {
      const { chat, answer, getRefusals } = await ask();
      await answer(false);
      await answer(true);
      expect([chat.ran, getRefusals()]).toEqual([[], ['approval']]);
    });

    it.each([
      ['a call that the run never saw', (json) => json.replaceAll('call-0-0', 'call-9-9')],
      ['a changed input', (json) => json.replace('"amount":60', '"amount":900')],
    ])('refuses an approval of %s', async (_, edit) => {
      const { chat, answer, getRefusals } = await ask();
      await answer(true, edit);
      expect([chat.ran, getRefusals()]).toEqual([[], ['approval']]);
    });

    it('refuses an approval that a new run finds in its history', async () => {
      const { chat, answer, getRefusals } = await ask();
      chat.store = memoryStore();
      await answer(true);
      expect([chat.ran, getRefusals()]).toEqual([[], ['approval']]);
    });

    const addTenant = (input) => ({ ...input, tenant: 't1' });
    it.each([
      [
        'a schema that transforms the input',
        {
          inputSchema: z.object({
            orderId: z.string().toLowerCase(),
            amount: z.number(),
            note: z.string().default('none'),
          }),
        },
        undefined,
      ],
      [
        "a wrapper that changes execute's input",
        {},
        (tool) => ({ ...tool, execute: (input, options) => tool.execute(addTenant(input), options) }),
      ],
      [
        "a wrapper that changes every callback's input",
        {},
        (tool) => ({
          ...tool,
          onInputAvailable: (options) => tool.onInputAvailable({ ...options, input: addTenant(options.input) }),
          needsApproval: tool.needsApproval && ((input, options) => tool.needsApproval(addTenant(input), options)),
          execute: (input, options) => tool.execute(addTenant(input), options),
        }),
      ],
    ])('accepts an approval with %s', async (_, fields, wrapTool) => {
      const { chat, answer, getRefusals } = await ask(fields, wrapTool);
      await answer(true);
      expect([chat.ran, getRefusals()]).toEqual([['refund'], []]);
    });

    it('requests no approval for a refund that another chat has made, unless the guard cannot see the question', async () => {
      const { chat, answer, getRefusals } = await ask({ once: 'orderId' });
      await answer(true);
      chat.messages.length = 0;
      const settings = () => FORMS[form].getSettings(chat.createRun({ id: 'other' }));
      const result = await chat.sendMessage([REFUND], settings());
      expect(findParts(result, 'tool-approval-request')).toHaveLength(form.includes('beside') ? 1 : 0);
      if (form.includes('beside')) {
        chat.approve();
        await chat.resume([], settings());
      }
      expect([chat.ran, getRefusals()]).toEqual([['refund'], ['once']]);
    });
  });

  it('reads no shared record for a needsApproval that returns false', async () => {
    const chat = createStoredChat({ refund: { once: 'orderId', needsApproval: () => false } }, { loop });
    const eventCounts: number[] = [];
    chat.store = interceptStore(chat.store, (name, args, execute) => {
      if (name === 'append') eventCounts.push(args[1].length);
      return execute();
    });
    await chat.sendMessage([REFUND], chat.getSettings());
    expect([chat.ran, eventCounts]).toEqual([['refund'], [1, 1]]);
  });

  it("asks about a duplicate if its shared rule says 'ask'", async () => {
    const chat = createStoredChat({ refund: { once: { same: 'orderId', mode: 'ask' } } }, { loop });
    await chat.sendMessage([REFUND], chat.getSettings());
    chat.messages.length = 0;
    await chat.sendMessage([REFUND], chat.getSettings({ id: 'other' }));
    expect(chat.ran).toEqual(['refund']);
    chat.approve();
    await chat.resume([], chat.getSettings({ id: 'other' }));
    expect(chat.ran).toEqual(['refund', 'refund']);
  });
});
