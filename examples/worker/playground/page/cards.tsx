// The three columns of the page.
import type { VNode } from 'preact';
import type { View } from '../protocol.ts';
import { CHAT_IDS } from '../session.ts';
import { Controls } from './controls.tsx';
import { Editor } from './editor.tsx';
import { Graph } from './graph.tsx';
import { Log } from './log.tsx';
import { getHint, isEdited } from './scenarios.ts';
import { getStrictMode, setStrictMode } from './source.ts';
import type { Playground } from './use-session.ts';

/** `strictMode` is part of the policy, so the switch edits the code. */
function ModeSwitch({ session, updateSession }: Pick<Playground, 'session' | 'updateSession'>): VNode | null {
  const isStrict = getStrictMode(session.code);
  if (isStrict === undefined) return null;
  return (
    <div class="tabs">
      {[true, false].map((value) => (
        <button
          type="button"
          aria-pressed={isStrict === value}
          onClick={() => updateSession(({ code }) => ({ code: setStrictMode(code, value) }))}
        >
          {value ? 'Strict' : 'Warn'}
        </button>
      ))}
    </div>
  );
}

export function PolicyCard({ session, rendered, error, updateSession, resetScenario }: Playground): VNode {
  return (
    <section id="policy-card">
      <div class="heading">
        <h2>The policy</h2>
        {isEdited(session) && (
          <button type="button" title="Restore this scenario's code" onClick={resetScenario}>
            Reset
          </button>
        )}
        <ModeSwitch session={session} updateSession={updateSession} />
      </div>
      <Editor
        key={session.scenario}
        code={session.code}
        error={error}
        onInput={(code) => updateSession(() => ({ code }), true)}
      />
      {error && <p role="alert">{error.line ? `Line ${error.line}: ${error.message}` : error.message}</p>}
      {!error && rendered?.view.lintFindings.map((finding) => <p class="finding warn">{finding}</p>)}
    </section>
  );
}

function GraphAndStatus({ view }: { view: View }): VNode {
  const { graph, position, previews, obligations, facts, results } = view;
  const legalTools = [...new Set(previews.flatMap(({ preset, mode }) => (mode === 'legal' ? preset.tool : [])))];
  return (
    <>
      <div id="graph-viewport">
        <Graph graph={graph} position={position} legalTools={legalTools} lastCalls={results.at(-1)?.calls ?? []} />
      </div>
      <dl id="status">
        {position && <dt>Position</dt>}
        {position && <dd id="position">{position}</dd>}
        <dt>Legal next</dt>
        <dd id="legal">{legalTools.join(', ') || 'none'}</dd>
        {obligations.length > 0 && <dt>Outstanding</dt>}
        {obligations.length > 0 && <dd id="obligations">{obligations.join(', ')}</dd>}
        {facts.length > 0 && <dt>Facts</dt>}
        {facts.map((fact) => (
          <dd class="fact">{fact}</dd>
        ))}
      </dl>
    </>
  );
}

export function GraphCard({ rendered }: Playground): VNode {
  return (
    <section id="graph-card">
      <h2>The graph</h2>
      {rendered && <GraphAndStatus view={rendered.view} />}
      <div id="legend" class="note">
        <p>
          <span class="legal">legal</span> <span class="block">blocked</span> <span class="warn">warned</span>{' '}
          <span class="ask">needs approval</span> <span class="doubt">in doubt</span>
        </p>
        <p>
          A filled box is the position, a grey one is not legal now, and a dashed arrow is a prerequisite. Strict mode
          blocks an illegal call. Warn mode reports it and lets it run.
        </p>
      </div>
    </section>
  );
}

export function CallsCard(playground: Playground): VNode {
  const { session, error, hasReply, updateSession } = playground;
  return (
    <section id="calls-card">
      <div class="heading">
        <h2>Call a tool</h2>
        <div class="tabs">
          {CHAT_IDS.map((chatId) => (
            <button
              type="button"
              aria-pressed={chatId === session.chatId}
              onClick={() => updateSession(() => ({ chatId }))}
            >
              {chatId}
            </button>
          ))}
        </div>
      </div>
      <p id="hint" class="note">
        {error ? 'The policy has an error. Your calls are kept, and are evaluated once it runs.' : getHint(session)}
      </p>
      <Controls key={session.scenario} {...playground} />
      <div id="log-heading" class="heading">
        <h2>Log</h2>
        {!hasReply && <output class="note">Running…</output>}
        {hasReply && error && (
          <button type="button" onClick={() => updateSession(() => ({}))}>
            Run again
          </button>
        )}
        <button
          key="undo"
          type="button"
          onClick={() => updateSession(({ history }) => ({ history: history.slice(0, -1) }))}
        >
          Undo
        </button>
        <button
          key="clear"
          type="button"
          onClick={() => updateSession(({ queue }) => ({ history: [], queue: queue && [] }))}
        >
          Start over
        </button>
      </div>
      <Log {...playground} />
    </section>
  );
}
