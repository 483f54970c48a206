import { CHAT_IDS, type Session } from '../session.ts';
import { setStrictMode } from './source.ts';

/** build.ts reads the text of each file of scenarios/, by its name. */
declare const SOURCES: Record<string, string>;

interface Scenario {
  readonly id: string;
  readonly title: string;
  readonly hint: string;
}

export const SCENARIOS = [
  {
    id: 'order',
    title: 'Order',
    hint: 'Try commit straight after search. Or send review and commit at once.',
  },
  {
    id: 'refund',
    title: 'Refund once',
    hint: 'Look up order A and refund it. Then do the same in chat 2.',
  },
  {
    id: 'provenance',
    title: 'Provenance',
    hint: 'Read the inbox, and send to the address in it. Then try a contact, or type an address as the user.',
  },
  {
    id: 'finishing',
    title: 'Finishing',
    hint: 'Edit, pass the tests, edit again, and finish.',
  },
  {
    id: 'facts',
    title: 'Facts and checks',
    hint: 'Cancel an order that has shipped. Or look up A, see it ship, and then cancel it.',
  },
  {
    id: 'tests',
    title: 'Since and cases',
    hint: 'Pass the tests, edit a file, and then commit. One shell tool does both.',
  },
  {
    id: 'limits',
    title: 'Limits',
    hint: 'Search three times, then send a user message. Or spend 60 twice, at once.',
  },
  {
    id: 'ask',
    title: 'Ask first',
    hint: 'Read the inbox and the web, then send an email. Deny it, and send it again.',
  },
  {
    id: 'doubt',
    title: 'Calls in doubt',
    hint: 'Retry a charge that was declined. Then let one time out, and retry that.',
  },
  {
    id: 'quote',
    title: 'Wait for the user',
    hint: 'Book straight after the quote. Then send a user message, and book again.',
  },
] as const satisfies Scenario[];

/** Whether `code` differs from its scenario's in more than `strictMode`. */
export const isEdited = ({ scenario, code }: Session): boolean => setStrictMode(code, true) !== SOURCES[scenario];

export function getHint(session: Session): string {
  const hint = isEdited(session) ? undefined : SCENARIOS.find(({ id }) => id === session.scenario)?.hint;
  return hint ?? 'These are your own rules. To choose the buttons, export calls = [{ tool, input, output }].';
}

export const createSession = (scenario: string): Session => ({
  scenario,
  code: SOURCES[scenario] ?? '',
  chatId: CHAT_IDS[0],
  history: [],
});
