import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CallPreset } from '../session.ts';

/** A call with a typed input. Its tool's first preset gives the initial text and the output. */
export function CallForm({ presets, onSubmit }: { presets: CallPreset[]; onSubmit(call: CallPreset): void }): VNode {
  const [draft, setDraft] = useState<{ tool?: string; text?: string; error?: string }>({});
  const selected = presets.find(({ tool }) => tool === draft.tool);
  const { tool = '', input = {}, output } = selected ?? presets[0] ?? {};
  const text = (selected && draft.text) ?? JSON.stringify(input);

  function submitCall(event: Event): void {
    event.preventDefault();
    try {
      onSubmit({ tool, input: JSON.parse(text.trim() || '{}'), output });
    } catch (error) {
      setDraft({ tool, text, error: `The input is not JSON. ${(error as Error).message}` });
    }
  }

  return (
    <form id="call-form" class="row" onSubmit={submitCall}>
      <select aria-label="Tool" value={tool} onChange={({ currentTarget }) => setDraft({ tool: currentTarget.value })}>
        {[...new Set(presets.map((preset) => preset.tool))].map((name) => (
          <option value={name}>{name}</option>
        ))}
      </select>
      <input
        type="text"
        aria-label="Input, as JSON"
        aria-invalid={!!draft.error}
        autocapitalize="off"
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => setDraft({ tool, text: currentTarget.value })}
      />
      <button type="submit" disabled={!presets.length}>
        Call
      </button>
      {draft.error && <p role="alert">{draft.error}</p>}
    </form>
  );
}

export function UserMessageForm({ onSubmit }: { onSubmit(text: string): void }): VNode {
  const [text, setText] = useState('');

  function submitMessage(event: Event): void {
    event.preventDefault();
    onSubmit(text);
    setText('');
  }

  return (
    <form class="row" onSubmit={submitMessage}>
      <input
        type="text"
        aria-label="What the user types"
        placeholder="What the user types"
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
      />
      <button type="submit">User message</button>
    </form>
  );
}
