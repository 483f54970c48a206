import { render, type VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { encodeFragment, type Session } from '../session.ts';
import { CallsCard, GraphCard, PolicyCard } from './cards.tsx';
import { SCENARIOS } from './scenarios.ts';
import { type Playground, useSession } from './use-session.ts';

function ScenarioTabs({ session, selectScenario }: Playground): VNode {
  const nav = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    nav.current?.querySelector('[aria-pressed=true]')?.scrollIntoView({ block: 'nearest', inline: 'center' });
  }, [session.scenario]);
  return (
    <nav ref={nav} class="tabs" aria-label="Scenarios">
      {SCENARIOS.map(({ id, title }) => (
        <button type="button" aria-pressed={id === session.scenario} onClick={() => selectScenario(id)}>
          {title}
        </button>
      ))}
    </nav>
  );
}

function CopyLinkButton({ session }: { session: Session }): VNode {
  const [feedback, setFeedback] = useState<{ session: Session; text: string }>();
  async function copyLink(): Promise<void> {
    try {
      await navigator.clipboard.writeText(new URL(encodeFragment(session), location.href).href);
      setFeedback({ session, text: 'Copied' });
    } catch {
      setFeedback({ session, text: 'Copy the address bar' });
    }
  }
  return (
    <button type="button" class="primary" onClick={copyLink}>
      {feedback?.session === session ? feedback.text : 'Copy link'}
    </button>
  );
}

function App(): VNode {
  const playground = useSession();
  const { session, error, hasReply, isLinkInvalid } = playground;
  return (
    <>
      <header>
        <h1>
          ToolRoute <span>playground</span>
        </h1>
        <CopyLinkButton session={session} />
        <p class="note">Write the rules, then act as the model. It all runs in your browser, on the real core.</p>
      </header>
      <ScenarioTabs {...playground} />
      {isLinkInvalid && <p role="alert">The link is damaged, truncated or too long, so this is the first scenario.</p>}
      <main aria-busy={!hasReply} class={error && 'stale'}>
        <PolicyCard {...playground} />
        <GraphCard {...playground} />
        <CallsCard {...playground} />
      </main>
    </>
  );
}

const root = document.getElementById('root') as HTMLElement;
root.replaceChildren();
render(<App />, root);
