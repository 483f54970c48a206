import sdk from 'ai/package.json' with { type: 'json' };

export const SDK_MAJOR = Number.parseInt(sdk.version, 10);

/** Whether the SDK is this release of its major, or a later one. A major that is not named always is. */
export const isAtLeast = (releases) =>
  sdk.version.localeCompare(releases[SDK_MAJOR] ?? '', 'en', { numeric: true }) >= 0;

/**
 * A language model that follows a script, for whichever SDK major is installed.
 *
 * The script is a list of responses, or a function from the request and its index to one. A response is a list of
 * calls, each a tool's name or `{ tool, input, id, ...more }`, where `result` makes it provider-executed. A lone
 * call may stand without the list. Past the end of the script, or for `{ text }`, the model answers in text.
 * `model.requests` has what the SDK sent.
 */
export function createScriptedModel(script): any {
  const requests: any[] = [];

  async function respond(request) {
    const requestIndex = requests.push(request) - 1;
    const response = (typeof script === 'function' ? await script(request, requestIndex) : script[requestIndex]) ?? {
      text: 'done',
    };
    const content = response.text
      ? [{ type: 'text', text: response.text }]
      : [response].flat().flatMap(toParts(requestIndex));
    const reason = response.text ? 'stop' : 'tool-calls';
    return SDK_MAJOR === 5
      ? { content, finishReason: reason, usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 } }
      : {
          content,
          finishReason: { unified: reason, raw: reason },
          usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } },
        };
  }

  return {
    specificationVersion: `v${SDK_MAJOR - 3}`,
    provider: 'scripted',
    modelId: 'scripted',
    supportedUrls: {},
    requests,
    doGenerate: async (request) => ({ ...(await respond(request)), warnings: [] }),
    async doStream(request) {
      const { content, ...finish } = await respond(request);
      const chunks = [
        { type: 'stream-start', warnings: [] },
        ...content.flatMap(toChunks),
        { type: 'finish', ...finish },
      ];
      return {
        stream: new ReadableStream({
          pull: (controller) => (chunks.length ? controller.enqueue(chunks.shift()) : controller.close()),
        }),
      };
    },
  };
}

const toParts = (requestIndex) => (call, index) => {
  const {
    tool,
    input = {},
    id = `call-${requestIndex}-${index}`,
    result,
    ...more
  } = typeof call === 'string' ? ({ tool: call } as any) : call;
  const names = { toolCallId: id, toolName: tool };
  const part = { type: 'tool-call', ...names, input: JSON.stringify(input), ...more };
  if (result === undefined) return [part];
  return [
    { ...part, providerExecuted: true },
    { type: 'tool-result', ...names, result, providerExecuted: true },
  ];
};

const toChunks = (part) =>
  part.type === 'text'
    ? [
        { type: 'text-start', id: 'text' },
        { type: 'text-delta', id: 'text', delta: part.text },
        { type: 'text-end', id: 'text' },
      ]
    : [part];

/** The names of the tools that each request sent. */
export const getSentToolNames = (model) => model.requests.map(({ tools = [] }) => tools.map(({ name }) => name));

/** Whether the SDK's UI stream shows a tool's error text by default. */
export const PASSES_ERRORS_ON = isAtLeast({ 5: '5.0.290', 6: '6.0.331', 7: '7.0.171' });
