import { javascript } from '@codemirror/lang-javascript';
import { syntaxHighlighting } from '@codemirror/language';
import { type Diagnostic, setDiagnostics } from '@codemirror/lint';
import { classHighlighter } from '@lezer/highlight';
import { basicSetup, EditorView } from 'codemirror';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { CodeError } from '../protocol.ts';

interface Props {
  readonly code: string;
  readonly error: CodeError | undefined;
  /** Only the callback of the first render is used. */
  onInput(code: string): void;
}

function toDiagnostics({ state: { doc } }: EditorView, error: CodeError | undefined): Diagnostic[] {
  if (!error?.line) return [];
  const { text, to } = doc.line(Math.min(error.line, doc.lines));
  return [{ from: to - text.trimStart().length, to, severity: 'error', message: error.message }];
}

export function Editor({ code, error, onInput }: Props): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);

  useLayoutEffect(() => {
    view.current ??= new EditorView({
      parent: parent.current as HTMLDivElement,
      doc: code,
      extensions: [
        basicSetup,
        EditorView.lineWrapping,
        // On a phone an error sticks to the bottom of the screen, where it would hide the line being typed.
        EditorView.scrollMargins.of(() => ({ bottom: 90 })),
        javascript({ typescript: true }),
        syntaxHighlighting(classHighlighter),
        EditorView.contentAttributes.of({ 'aria-label': 'The policy, in TypeScript' }),
        EditorView.updateListener.of(({ state, transactions }) => {
          if (transactions.some((change) => change.docChanged && !change.isUserEvent('load')))
            onInput(state.doc.toString());
        }),
      ],
    });
    const { doc } = view.current.state;
    if (doc.toString() === code) return;
    view.current.dispatch({ changes: { from: 0, to: doc.length, insert: code }, userEvent: 'load' });
  }, [code]);

  useLayoutEffect(() => () => view.current?.destroy(), []);

  useLayoutEffect(() => {
    view.current?.dispatch(setDiagnostics(view.current.state, toDiagnostics(view.current, error)));
  }, [error]);

  return <div id="editor" ref={parent} />;
}
