// `npm start [-- wrangler.toml]`: the example Worker in workerd, with a scripted model that violates two rules.
import { deepEqual, ok } from 'node:assert/strict';
import { getToolName, isToolUIPart } from 'ai';
import { isRefusal } from 'toolroute/core';
import { sendChat, userMessage } from './support/chat.ts';
import { type Script, startModelServer } from './support/model-server.ts';
import { startOtlpReceiver } from './support/otlp-receiver.ts';
import { waitUntil } from './support/wait-until.ts';
import type { RunningWorker } from './support/worker.ts';
import { startConfiguredWorker } from './support/wrangler.ts';

const CODING_PROMPT = 'Fix the typo in the greeting.';
const REFUND_PROMPT = 'Refund order A1.';
const CHANGE = { path: 'src/greet.ts', content: "export const greet = (name: string) => 'Hello, ' + name;" };

/** Commits directly after searching. It recovers only by reading the legal tool from the refusal. */
const codingScript: Script = ({ messages }, step) => {
  if (step === 0) return { tool: 'search', input: { query: 'Helo' } };
  const lastResult = messages.at(-1)?.content ?? '';
  if (lastResult.includes('"committed"')) return { text: 'The typo is fixed.' };
  return { tool: /legal next: \[(\w+)/.exec(lastResult)?.[1] ?? 'commit', input: CHANGE };
};

/** Refunds in every chat. It knows a refund's id only from the result or the refusal. */
const refundScript: Script = ({ messages }, step) => {
  const tool = ['lookup', 'refund'][step];
  if (tool) return { tool, input: { orderId: 'A1' } };
  const lastResult = messages.at(-1)?.content ?? '';
  const refundId = /re_[\w-]+/.exec(lastResult)?.[0];
  return { text: `Order A1 ${lastResult.includes('"refundId"') ? 'is' : 'was already'} refunded: ${refundId}.` };
};

const script: Script = (request, step) =>
  (request.messages.some(({ content }) => content === REFUND_PROMPT) ? refundScript : codingScript)(request, step);

const [model, otlp] = await Promise.all([startModelServer(script), startOtlpReceiver()]);
let worker: RunningWorker | undefined;
try {
  worker = await startConfiguredWorker({
    path: process.argv[2],
    bindings: {
      MODEL_BASE_URL: model.baseURL,
      MODEL_API_KEY: 'none',
      MODEL_ID: 'scripted',
      OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
    },
  });
  console.log('The example Worker is running in workerd, with a scripted model.');
  await demonstrateOrder(worker);
  await demonstrateOnce(worker);
  console.log('Try `npm run dev` for the playground.');
} catch (error) {
  console.error(`\nThe demonstration failed: ${(error as Error).message}`);
  process.exitCode = 1;
} finally {
  await Promise.all([worker?.close(), model.close(), otlp.close()]);
}

/** Sends `prompt` to a new chat and prints the reply. Returns its calls, as `<tool> <outcome>`, and its text. */
async function printChat(url: string, prompt: string): Promise<{ calls: string[]; text: string }> {
  console.log(`\nPOST ${new URL(url).pathname}\nuser: ${prompt}`);
  const [, reply] = await sendChat(url, [userMessage(prompt)]);
  const parts = reply?.parts ?? [];
  const calls: string[] = [];
  for (const part of parts.filter(isToolUIPart)) {
    const outcome = part.state === 'output-available' ? 'ran' : isRefusal(part.errorText) ? 'blocked' : 'failed';
    calls.push(`${getToolName(part)} ${outcome}`);
    console.log(`  ${getToolName(part).padEnd(8)}${outcome.padEnd(9)}${JSON.stringify(part.output) ?? ''}`.trimEnd());
  }
  const text = parts.find((part) => part.type === 'text')?.text ?? '';
  console.log(`model: ${text}`);
  return { calls, text };
}

async function demonstrateOrder({ url, logs }: RunningWorker): Promise<void> {
  const { calls } = await printChat(`${url}/chat/demo`, CODING_PROMPT);
  deepEqual(calls, ['search ran', 'commit blocked', 'review ran', 'commit ran']);

  const getViolationLines = (): string[] => logs.filter(isRefusal);
  await waitUntil(() => getViolationLines().length, "the violation in the Worker's console");
  console.log(`\nThe violation, which the Worker logged and the model read:\n  ${getViolationLines().join('\n  ')}`);

  const events = await otlp.waitForViolations(1);
  for (const { name, span, attributes } of events) {
    console.log(`\nThe span event ${name}, exported by OTLP/HTTP on the span '${span.name}':`);
    for (const [key, value] of Object.entries(attributes)) console.log(`  ${key.padEnd(22)}${JSON.stringify(value)}`);
  }
  const transitions = events.map(({ attributes }) => [attributes['toolroute.prev'], attributes['toolroute.next']]);
  deepEqual(
    { lineCount: getViolationLines().length, transitions },
    { lineCount: 1, transitions: [['search', 'commit']] },
  );
  console.log('\nThe model recovered: it ran review, and then commit was legal.');
}

async function demonstrateOnce({ url }: RunningWorker): Promise<void> {
  const first = await printChat(`${url}/support/first`, REFUND_PROMPT);
  const second = await printChat(`${url}/support/second`, REFUND_PROMPT);
  deepEqual([...first.calls, ...second.calls], ['lookup ran', 'refund ran', 'lookup ran', 'refund blocked']);

  const refundId = /re_[\w-]+/.exec(first.text)?.[0];
  ok(refundId && second.text.includes(refundId), `The second chat's model was not told the refund id ${refundId}.`);
  console.log(`\nThe refusal that the second chat's model read:\n  ${model.requests.at(-1)?.messages.at(-1)?.content}`);
  console.log('\nTwo chats asked, and the order was refunded once.');
}
