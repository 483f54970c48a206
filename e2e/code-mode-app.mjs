// Runs the scenario in `process.argv[2]` in the real code mode sandbox, and prints the guard's verdicts.
import { experimental_codeModeTool as codeModeTool } from '@ai-sdk/code-mode';
import { generateText, stepCountIs } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { createRouterFromTools, defineTool } from 'toolroute';
import { z } from 'zod';

const { bindingMode, tools, programs, hide } = JSON.parse(process.argv[2]);
const ran = [];
const verdicts = [];
const warnings = [];
const asked = [];

const router = createRouterFromTools(
  Object.entries(tools).map(([name, rules]) =>
    defineTool({ name, ...rules, inputSchema: z.object({}), execute: async () => ran.push(name) }),
  ),
  {
    strictMode: true,
    warn: (line) => warnings.push(line),
    onViolation: ({ next, reason }) => verdicts.push(`${next}:${reason}`),
  },
);

function onApprovalRequired({ toolName }) {
  asked.push(toolName);
  return 'approved';
}
const code = codeModeTool({ approval: { onApprovalRequired } });

let step = 0;
const model = new MockLanguageModelV4({
  async doGenerate() {
    const js = programs[step++];
    const call = { type: 'tool-call', toolCallId: `call-${step}`, toolName: 'code', input: JSON.stringify({ js }) };
    return {
      content: [js ? call : { type: 'text', text: 'done' }],
      finishReason: { unified: js ? 'tool-calls' : 'stop' },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  },
});

const experimental_toolCallers = Object.fromEntries(Object.keys(tools).map((name) => [name, ['code']]));
const generate = (settings) => generateText({ model, prompt: 'go', experimental_toolCallers, ...settings });
const generateWithBareTools = () => generate({ tools: { ...router.tools, code }, stopWhen: stepCountIs(9) });
const { steps } = await {
  'guide()': () => generate(router.guide({ tools: { code }, hide })),
  'a scope': () => router.run(generateWithBareTools),
  'bare router.tools': generateWithBareTools,
}[bindingMode]();

const errors = steps.flatMap(({ content }) => content.flatMap(({ error }) => error?.message ?? []));
console.log(JSON.stringify({ ran, verdicts, warnings, asked, errors }));
