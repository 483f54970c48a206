import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { BODY_BEHAVIORS, type CallPreset, type CallRequest, formatCall } from '../session.ts';
import { CallForm, UserMessageForm } from './forms.tsx';
import type { Playground } from './use-session.ts';

const PREVIEW_TITLES = {
  legal: 'legal',
  block: 'would be blocked',
  warn: 'would be warned',
  ask: 'needs approval',
  invalid: 'does not match inputSchema',
};

/** The controls with which a visitor acts as the model and as the user. */
export function Controls({ session: { queue }, rendered, updateSession, dispatchAction }: Playground): VNode {
  const [ending, setEnding] = useState<CallRequest['ending']>('succeeds');
  const previews = rendered?.view.previews ?? [];

  function requestCall(preset: CallPreset): void {
    const call = { ...preset, ending };
    setEnding('succeeds');
    if (queue) updateSession(({ queue = [] }) => ({ queue: [...queue, call] }));
    else dispatchAction({ type: 'step', calls: [call] });
  }

  function sendQueue(): void {
    if (queue?.length) dispatchAction({ type: 'step', calls: queue });
    updateSession(() => ({ queue: [] }));
  }

  return (
    <>
      <div id="presets" class="row">
        {previews.map(({ preset, mode }) => (
          <button type="button" class={mode} title={PREVIEW_TITLES[mode]} onClick={() => requestCall(preset)}>
            {formatCall(preset)}
          </button>
        ))}
      </div>
      <CallForm presets={previews.map(({ preset }) => preset)} onSubmit={requestCall} />
      {queue && (
        <div id="queue" class="row">
          {queue.map((call, index) => (
            <button
              type="button"
              aria-label={`Remove ${formatCall(call)}`}
              onClick={() => updateSession(() => ({ queue: queue.toSpliced(index, 1) }))}
            >
              {formatCall(call)} {call.ending !== 'succeeds' && call.ending} ×
            </button>
          ))}
          {!queue.length && <span class="note">Pick the calls above.</span>}
          <button key="send" type="button" class="primary" aria-disabled={!queue.length} onClick={sendQueue}>
            Send as one step
          </button>
        </div>
      )}
      <div class="row options">
        <label>
          Next call
          <select value={ending} onChange={({ currentTarget }) => setEnding(currentTarget.value as typeof ending)}>
            {BODY_BEHAVIORS.map((behavior) => (
              <option>{behavior}</option>
            ))}
          </select>
        </label>
        <label>
          <input
            type="checkbox"
            checked={!!queue}
            onChange={() => updateSession(() => ({ queue: queue ? undefined : [] }))}
          />
          Several at once
        </label>
        <button type="button" title="The model ends its turn" onClick={() => dispatchAction({ type: 'finish' })}>
          Finish
        </button>
      </div>
      <UserMessageForm onSubmit={(text) => dispatchAction({ type: 'user', text })} />
    </>
  );
}
