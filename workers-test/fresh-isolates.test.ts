import { describe, expect, it } from 'vitest';
import { createScriptMessage, formatVerdicts, getOutcomes, getToolParts, startApp, useServers } from './support/app.ts';
import { HOSTS } from './support/hosts.ts';

const servers = useServers();

const answerLastCall = (messages, answer) => {
  const part = getToolParts(messages.at(-1)).at(-1);
  Object.assign(part, answer(part));
  return messages;
};

describe.each(HOSTS)('$name', (host) => {
  it.each(['unscoped', 'guide'])(
    'carries a chat through a client-side tool and an approval: %s',
    async (bindingMode) => {
      async function sendToFreshIsolate(messages) {
        const app = await startApp(host, servers);
        try {
          return await app.chat(`/mail/${bindingMode}`, messages);
        } finally {
          await app.close();
        }
      }
      const createSendCall = (id) => ({ tool: 'send', id });

      const first = await sendToFreshIsolate([
        createScriptMessage([
          'draft',
          createSendCall('early'),
          'confirm',
          createSendCall('approved'),
          createSendCall('again'),
        ]),
      ]);
      // Nobody is asked to approve the illegal send.
      expect(getOutcomes(first.reply)).toEqual([
        'draft:output-available',
        'send:output-error',
        'confirm:input-available',
      ]);
      expect(formatVerdicts(first.violations)).toEqual(['send:order']);

      const second = await sendToFreshIsolate(
        answerLastCall(first.messages, () => ({ state: 'output-available', output: 'yes' })),
      );
      expect(getOutcomes(second.reply).at(-1)).toBe('send:approval-requested');
      expect(second).toMatchObject({ ran: [], violations: [] });

      const approve = ({ approval }) => ({ state: 'approval-responded', approval: { ...approval, approved: true } });
      const third = await sendToFreshIsolate(answerLastCall(second.messages, approve));
      expect(third.ran).toEqual(['approved']);
      expect(third.violations).toMatchObject([{ toolCallId: 'again', prev: 'send', blocked: true }]);

      // A new user message reopens the start, after a terminal tool.
      const fourth = await sendToFreshIsolate([
        ...third.messages,
        createScriptMessage([{ tool: 'draft', id: 'anew' }]),
      ]);
      expect(fourth).toMatchObject({ ran: ['anew'], violations: [] });
    },
  );
});
