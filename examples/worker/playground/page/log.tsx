import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { CallResult, SpanEvent, View } from '../protocol.ts';
import { type Action, CHAT_IDS, formatCall } from '../session.ts';
import type { Playground } from './use-session.ts';

const VERDICTS: Record<CallResult['verdict'], { colorClass: string; explanation?: string }> = {
  ran: { colorClass: 'legal' },
  failed: { colorClass: 'plain', explanation: 'It did not succeed, and it is not in doubt.' },
  'in doubt': { colorClass: 'doubt', explanation: 'It may have had its effect, and it unlocks nothing.' },
  blocked: { colorClass: 'block' },
  incomplete: { colorClass: 'warn' },
  asked: { colorClass: 'ask' },
  denied: { colorClass: 'plain' },
  dropped: { colorClass: 'plain', explanation: 'The user sent a message and did not answer, so it never ran.' },
  'invalid input': { colorClass: 'plain', explanation: 'It does not match inputSchema, so no rule saw it.' },
  'unknown tool': { colorClass: 'plain', explanation: 'The policy no longer has this tool.' },
};

export const getColorClass = ({ verdict, override }: CallResult): string =>
  override === 'warned' ? 'warn' : VERDICTS[verdict].colorClass;

function Event({ event: { name, attributes } }: { event: SpanEvent }): VNode {
  return (
    <details class="event">
      <summary>
        OpenTelemetry event <code>{name}</code>
      </summary>
      <dl>
        {Object.entries(attributes).map(([key, value]) => (
          <div>
            <dt>{key}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </details>
  );
}

/** The decisions that a person can still make about a call, by the label of their button. */
function listDecisions({ id, verdict }: CallResult, { awaitingApproval, inDoubt }: View): [string, Action][] {
  if (verdict === 'asked' && awaitingApproval.includes(id)) {
    return [
      ['Approve', { type: 'answer', id, approved: true }],
      ['Deny', { type: 'answer', id, approved: false }],
    ];
  }
  if (verdict === 'in doubt' && inDoubt.includes(id)) {
    return [
      ['It went through', { type: 'resolve', id, outcome: 'succeeded' }],
      ['It did not', { type: 'resolve', id, outcome: 'failed' }],
    ];
  }
  return [];
}

function Result({
  call,
  view,
  dispatchAction,
}: { call: CallResult; view: View } & Pick<Playground, 'dispatchAction'>): VNode {
  const { label, verdict, override, detail, violation } = call;
  const { explanation } = VERDICTS[verdict];
  return (
    <div class={`result ${getColorClass(call)}`}>
      <p class="verdict">
        <code>{label}</code> <span class="badge">{override ? `${override}, ${verdict}` : verdict}</span>
      </p>
      {detail && <code class="note">{detail}</code>}
      {violation && <p class="violation">{violation}</p>}
      {explanation && <p class="note">{explanation}</p>}
      <div class="row">
        {listDecisions(call, view).map(([text, action]) => (
          <button type="button" onClick={() => dispatchAction(action)}>
            {text}
          </button>
        ))}
      </div>
    </div>
  );
}

function PendingAction({ action }: { action: Action }): VNode {
  const labels = { user: 'A user message', answer: 'Your answer', resolve: 'Your answer', finish: 'Finish' };
  return (
    <p class="verdict waiting plain">
      <code>{action.type === 'step' ? action.calls.map(formatCall).join(', ') : labels[action.type]}</code>{' '}
      <span class="badge">waiting</span>
    </p>
  );
}

/** The history of all chats, newest first. An action that the sandbox has not executed is shown as waiting. */
export function Log({ session: { history }, rendered, dispatchAction }: Playground): VNode {
  const list = useRef<HTMLOListElement>(null);
  const results = history.map((item, index) =>
    rendered?.session.history[index] === item ? rendered.view.results[index] : undefined,
  );
  const showsChatIds = history.some(({ chatId }) => chatId !== CHAT_IDS[0]);

  useLayoutEffect(() => {
    const elements = list.current?.firstElementChild?.querySelectorAll('.result, .note, .waiting') ?? [];
    // In reverse, so that the first is visible if they don't all fit.
    for (const element of [...elements].reverse()) element.scrollIntoView({ block: 'nearest' });
  }, [history, !results.at(-1)]);

  const items = history.map(({ action, chatId }, index) => {
    const result = results[index];
    return (
      <li key={index} value={index + 1}>
        {showsChatIds && <span class="chat-id">{chatId}</span>}
        {!result && <PendingAction action={action} />}
        {rendered &&
          result?.calls.map((call) => (
            <>
              <Result call={call} view={rendered.view} dispatchAction={dispatchAction} />
              {call.event && <Event event={call.event} />}
            </>
          ))}
        {result?.notes.map((note) => (
          <p class="note">{note}</p>
        ))}
      </li>
    );
  });
  return (
    <ol id="log" ref={list} aria-live="polite">
      {items.reverse()}
    </ol>
  );
}
