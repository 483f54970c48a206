// A durable workflow serializes the model and the settings of each request, so neither can hold a function of ours.

import type { Message } from '../../../history/model-messages.js';
import { bindsThinking, withoutStaleThinking } from './claude.js';
import type { Model } from './model.js';
import { canMeet, type Narrowing } from './request.js';
import type { Choice } from './settings.js';

export const isInWorkflow = (): boolean => Symbol.for('WORKFLOW_USE_STEP') in globalThis;

interface StepSettings extends Choice {
  readonly model: Model | string;
  readonly messages: Message[];
}

/**
 * Narrows a step by its settings alone. A call of an inactive tool is refused in the SDK's words and reaches no hook
 * here, so a tool that the guard can stop is hidden only with `hide: true`.
 */
export function narrowSettings(
  { activeTools: active = [], toolChoice, model, messages }: StepSettings,
  { toolSet, hide, force, sent }: Narrowing,
): Choice & { messages: Message[] } {
  const allowed = active.filter((name) => !toolSet.illegal.has(name));
  const guardedOrLegalTools = active.filter((name) => !toolSet.illegal.has(name) || toolSet.isGuardExecuted(name));
  const activeTools = !hide ? guardedOrLegalTools : allowed.length ? allowed : guardedOrLegalTools.slice(0, 1);
  const isForced = force && toolSet.needsCall(allowed);
  const choice = toolChoice ?? (isForced ? 'required' : force ? 'auto' : undefined);
  const mayChange = hide || active.some((name) => toolSet.isExternallyExecuted(name));
  const isBound = mayChange && bindsThinking(typeof model === 'string' ? { provider: '', modelId: model } : model);
  return {
    activeTools,
    toolChoice: canMeet(choice, allowed) ? choice : 'auto',
    messages: isBound ? withoutStaleThinking(messages, activeTools, sent) : messages,
  };
}
