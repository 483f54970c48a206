import type { BetaMessageStream } from '@anthropic-ai/sdk/lib/BetaMessageStream';
import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import type { BetaRunnableToolset } from '@anthropic-ai/sdk/lib/tools/BetaRunnableToolset';
import type { BetaToolRunner, BetaToolRunnerParams } from '@anthropic-ai/sdk/lib/tools/BetaToolRunner';
import type { BetaMessage, BetaMessageParam } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { Message, MessageParam, ToolResultBlockParam } from '@anthropic-ai/sdk/resources/messages/messages';
import { readLoopMessages } from '../history/loop-messages.js';
import type { TranscriptEvent } from '../replay/transcript.js';
import type { BodyContext } from '../runtime/call-types.js';
import { throwError } from '../support/errors.js';
import { validateShape } from '../support/shape.js';
import {
  getErrorMessage,
  type Handlers,
  type LoopOptions,
  type ParsedResponse,
  runHandlers,
  TRUNCATED,
  toText,
} from './loop/handlers.js';
import { syncHistory } from './loop/history.js';
import { ModelResponse } from './loop/response.js';
import { validateProviderTool } from './provider-tool.js';
import { type RunSource, resolveRun } from './run-source.js';

type Content = NonNullable<ToolResultBlockParam['content']>;

type Runnable = (BetaRunnableTool | BetaRunnableToolset) & { name?: string } & Record<string, unknown>;

/** The stop reasons of a response whose complete calls may run. */
const RUNNABLE_STOP_REASON = /^(tool_use|end_turn|stop_sequence|max_tokens|model_context_window_exceeded)$/;
const TRUNCATING_STOP_REASON = /^(max_tokens|model_context_window_exceeded)$/;
/** After these, a server tool's result may arrive in the next response. */
const CONTINUING_STOP_REASON = /^(tool_use|pause_turn|compaction|server_timeout)$/;

function parseMessage({
  content,
  stop_reason = 'tool_use',
}: Pick<Message | BetaMessage, 'content' | 'stop_reason'>): ParsedResponse {
  const stopReason = `${stop_reason}`;
  const events = readLoopMessages([{ role: 'assistant', content }]);
  if (TRUNCATING_STOP_REASON.test(stopReason) && content.at(-1)?.type === 'tool_use') events.push(TRUNCATED);
  return {
    events,
    abortReason: RUNNABLE_STOP_REASON.test(stopReason) ? undefined : `stop_reason is '${stopReason}'`,
    canContinue: !stop_reason || CONTINUING_STOP_REASON.test(stopReason),
  };
}

/** The block types of a result, each with a field that distinguishes it from an app's own value of that `type`. */
const BLOCKS = new Map([
  ['text', 'text'],
  ['image', 'source'],
  ['document', 'source'],
  ['search_result', 'source'],
  ['tool_reference', 'tool_name'],
  ['browser_state', 'tabs'],
]);

function isBlock(value: unknown): boolean {
  const field = BLOCKS.get(Object(value).type);
  return !!field && Object(value)[field] != null;
}

const toContent = (output: unknown): Content =>
  Array.isArray(output) && output.length && output.every(isBlock) ? output : toText(output);

/**
 * Runs the legal calls of a message, and resolves to a `tool_result` block for each of its calls. A refusal or a throw
 * has `is_error`. A handler returns text, content blocks, or a value to send as JSON.
 *
 * @example
 * const content = await runToolCalls(run, message, { search, commit }, { messages });
 * messages.push({ role: 'assistant', content: message.content }, { role: 'user', content });
 */
export async function runToolCalls(
  run: RunSource,
  message: Pick<Message | BetaMessage, 'content' | 'stop_reason'>,
  handlers: Handlers,
  options: LoopOptions<MessageParam | BetaMessageParam> = {},
): Promise<ToolResultBlockParam[]> {
  validateShape(message, { content: 'array' }, 'runToolCalls: message');
  const toolsets = new Map(message.content.map(Object).map(({ id, toolset_name }) => [id, toolset_name]));
  function createBlock(tool_use_id: string, content: Content): ToolResultBlockParam {
    const toolset_name = toolsets.get(tool_use_id);
    return { type: 'tool_result', tool_use_id, ...(toolset_name && { toolset_name }), content };
  }
  return runHandlers(run, parseMessage(message), handlers, options, {
    formatOutput: (id, output) => createBlock(id, toContent(output)),
    formatError(id, error) {
      const { name, content } = Object(error);
      return { ...createBlock(id, (name === 'ToolError' && content) || getErrorMessage(error)), is_error: true };
    },
  });
}

/** The app's own tool behind each guarded copy. A runner's `params` are often given to the next turn's runner. */
const originals = new WeakMap<object, Runnable>();

/**
 * Puts a policy on the SDK's tool runner, before it starts, and returns that runner. The run reads the runner's
 * messages. Tools that the runner is given later are guarded too.
 *
 * @example
 * const message = await guardRunner(policy, client.beta.messages.toolRunner({ model, max_tokens, messages, tools }));
 */
export function guardRunner<RUNNER extends BetaToolRunner<boolean>>(source: RunSource, runner: RUNNER): RUNNER {
  validateShape(
    runner,
    { setMessagesParams: 'function' },
    'guardRunner takes a tool runner that is not awaited, and its argument',
  );
  if (Object.hasOwn(runner, 'setMessagesParams')) throwError('This runner has a policy already.');
  const run = resolveRun(source);
  const guarded = new WeakSet<object>();
  let latest: { response: ModelResponse; reply: BetaMessage | BetaMessageStream } | undefined;

  function recordProviderCalls(): Promise<void> | undefined {
    if (!latest) return undefined;
    const { response, reply } = latest;
    const message = 'content' in reply ? reply : (reply.currentMessage ?? reply.receivedMessages.at(-1));
    if (!message) return undefined;
    // While the message streams, the input of a server tool in its last block is incomplete.
    const isPartial = !message.stop_reason && /_tool_use$/.test(`${message.content.at(-1)?.type}`);
    const { events, canContinue } = parseMessage(
      isPartial ? { ...message, content: message.content.slice(0, -1) } : message,
    );
    return response.recordProviderCalls(events, !!canContinue);
  }

  function guardTool<TOOL extends object>(given: TOOL): TOOL {
    if (!('run' in given)) validateProviderTool(run.policy.tools.get(Object(given).name));
    if (!('run' in given) || guarded.has(given)) return given;
    const tool = originals.get(given) ?? (given as unknown as Runnable);
    if (tool.name && !run.policy.tools.has(tool.name)) return tool as TOOL;
    function runGuarded(...args: [never, never]): Promise<unknown> {
      // A toolset, such as the browser, has no name, and takes the context first. Its members are the tools.
      const { toolUse, signal } = Object(args[tool.name ? 1 : 0]);
      const { name, id, input } = toolUse ?? throwError('A guarded tool can be called only by its runner.');
      // The messages that the runner was given may end with calls that have no result.
      latest ??= beginResponse({ content: [] } as unknown as BetaMessage);
      recordProviderCalls();
      const call = { tool: name, id, input: tool.name ? args[0] : input };
      const runTool = ({ idempotencyKey }: BodyContext): unknown => {
        const index = tool.name ? 1 : 0;
        const keyedArgs = idempotencyKey ? args.with(index, { ...Object(args[index]), idempotencyKey } as never) : args;
        return tool.run(...(keyedArgs as typeof args));
      };
      return latest.response.runCall(call, runTool, signal ?? undefined);
    }
    // It inherits, since a tool may be an instance of a class, and copies, since the SDK sends only own fields.
    const copy = Object.assign(Object.create(tool), tool, { run: runGuarded });
    for (const method of ['parse', 'toJSON', 'close']) if (tool[method]) copy[method] = Object(tool[method]).bind(tool);
    guarded.add(copy);
    originals.set(copy, tool);
    return copy;
  }

  function beginResponse(reply: BetaMessage | BetaMessageStream): NonNullable<typeof latest> {
    const messages = [...runner.params.messages];
    const readHistory = (): TranscriptEvent[] => readLoopMessages(messages);
    return { reply, response: new ModelResponse(run, syncHistory(run, readHistory, messages), readHistory) };
  }

  const iterate = runner[Symbol.asyncIterator].bind(runner);
  const setParams = runner.setMessagesParams.bind(runner);
  const addTools = runner.addTools?.bind(runner);
  type Change = BetaToolRunnerParams | ((params: BetaToolRunnerParams) => BetaToolRunnerParams);
  Object.assign(runner, {
    // A tool's context does not identify its response. The runner yields each before any of its tools start, eager or not.
    async *[Symbol.asyncIterator]() {
      for await (const reply of { [Symbol.asyncIterator]: iterate }) {
        recordProviderCalls();
        latest = beginResponse(reply);
        yield reply;
      }
      await recordProviderCalls();
    },
    addTools: (...tools: Parameters<typeof addTools>) => addTools(...tools.map(guardTool)),
    setMessagesParams: (change: Change) =>
      setParams((before) => {
        const params = typeof change === 'function' ? change(before) : change;
        return params.tools ? { ...params, tools: params.tools.map(guardTool) } : params;
      }),
  }).setMessagesParams((params) => params);
  return runner;
}
