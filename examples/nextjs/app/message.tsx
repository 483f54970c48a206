import type { UIMessage } from '@ai-sdk/react';
import type { ReactNode } from 'react';
import { isRefusal } from 'toolroute/core';

type ToolPart = Extract<UIMessage['parts'][number], { toolCallId: string }>;

/** A refusal is expected, and the model continues after it. Only a failed tool is an error. */
function getOutcomeLabel(part: ToolPart): string {
  if (part.state === 'output-error') return isRefusal(part.errorText) ? 'refused by the rules' : 'failed';
  return part.state === 'output-available' ? 'done' : 'running';
}

export function Message({ message: { role, parts } }: { message: UIMessage }): ReactNode {
  const calls = parts.filter((part) => 'toolCallId' in part);
  return (
    <article>
      <b>{role === 'user' ? 'You' : 'Agent'}</b>
      <ul>
        {calls.map((call) => (
          <li key={call.toolCallId} title={call.errorText}>
            {call.type.replace('tool-', '')}: {getOutcomeLabel(call)}
          </li>
        ))}
      </ul>
      <p>{parts.map((part) => part.type === 'text' && part.text)}</p>
    </article>
  );
}
