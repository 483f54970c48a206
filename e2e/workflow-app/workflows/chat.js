import { WorkflowAgent } from '@ai-sdk/workflow';
import { stepCountIs } from 'ai';
import { createRouterFromTools, defineTool } from 'toolroute';
import { z } from 'zod';
import { Model } from './model.js';

/** Every tool's body. It runs outside the workflow's sandbox, and is not run again when the workflow replays. */
async function executeTool({ name }) {
  'use step';
  globalThis.ran.push(name);
  return `${name} done`;
}

async function load(id) {
  'use step';
  return globalThis.stored.get(id);
}

async function save(id, snapshot, revision) {
  'use step';
  if (revision !== (globalThis.stored.get(id)?.revision ?? 0)) return false;
  globalThis.stored.set(id, { snapshot, revision: revision + 1 });
  return true;
}

export async function chat({
  baseURL,
  modelId,
  tools,
  replies,
  bindingMode,
  method,
  options,
  settings,
  strictMode = true,
}) {
  'use workflow';
  const verdicts = [];
  const inputSchema = z.object({ name: z.string() });
  const router = createRouterFromTools(
    Object.entries(tools).map(([name, { client, ...rules }]) =>
      defineTool({ name, ...rules, inputSchema, execute: client ? undefined : executeTool }),
    ),
    { strictMode, warn() {}, onViolation: ({ next, reason }) => verdicts.push(`${next}:${reason}`) },
  );
  const guidance = {
    'router.guide()': () => router.guide(options),
    'run.guide()': () => router.createRun().guide(options),
    'a store': () => router.createRun({ id: 'chat', store: { load, save } }).guide(options),
    'run.tools': () => ({ tools: router.createRun().tools, stopWhen: stepCountIs(9) }),
  }[bindingMode]();

  const agent = new WorkflowAgent({ model: new Model(baseURL, modelId), ...guidance, ...settings });
  const { steps } = await agent[method]({ prompt: JSON.stringify(replies) });
  return { verdicts, steps: steps.length };
}
