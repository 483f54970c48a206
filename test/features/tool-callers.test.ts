import { experimental_toolCaller as toolCaller } from 'ai';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { bindingModes } from './binding-modes.js';

const CATALOG = 'Code mode capability update';

/**
 * A local tool caller that tells its tools in catalog messages, as later releases of code mode do. Its program is
 * a list of tools to call. e2e/code-mode.test.ts runs the real package, in a release that has no catalogs.
 */
const bind = (tools) => ({
  inputSchema: z.object({ program: z.array(z.string()) }),
  async execute({ program }, options) {
    for (const [index, name] of program.entries()) {
      await tools[name].execute({}, { ...options, toolCallId: `${options.toolCallId}:tool-${index}` });
    }
    return 'ran';
  },
});
const code = toolCaller(bind({}), {
  type: 'local',
  bind,
  prepareModelMessage: (tools) => `${CATALOG}: ${Object.keys(tools)}`,
});
const run = (...program) => ({ tool: 'code', input: { program } });

describe.each(['generateText', 'streamText'])('a tool caller with catalogs, in %s', (loop) => {
  async function runScript(
    bindingMode,
    script,
    options = {},
    { router, ran, verdicts } = buildRouter(PIPELINE),
    messages = [createUserMessage('go')],
  ) {
    const model = createScriptedModel(script);
    const callers = ['code', 'AI_SDK_DIRECT_TOOL_CALL'];
    const experimental_toolCallers = { search: callers, review: callers, commit: callers };
    await bindingModes[bindingMode](router, { tools: { code }, ...options }, (settings) =>
      loops[loop]({ model, messages, experimental_toolCallers, ...settings }),
    );
    const catalogs = JSON.stringify(model.requests.at(-1).prompt).match(new RegExp(`(?<=${CATALOG}: )[\\w,]*`, 'g'));
    return { ran, verdicts: verdicts(), catalogs, model };
  }

  it.each(['guide()', 'a scope'])('guards the calls of one program, with %s', async (bindingMode) => {
    const { ran, verdicts, model } = await runScript(bindingMode, [run('search', 'review', 'commit', 'commit')], {
      hide: false,
    });
    expect([ran, verdicts]).toEqual([['search', 'review', 'commit'], ['commit:order']]);
    expect(model.requests[0].providerOptions?.openai).toBeUndefined();
  });

  it.each(['guide()', 'a scope'])(
    'continues from one program to a direct call and the next, with %s',
    async (bindingMode) => {
      expect(await runScript(bindingMode, [run('search'), 'review', run('commit')])).toMatchObject({
        ran: ['search', 'review', 'commit'],
        verdicts: [],
      });
    },
  );

  it.each([
    [true, []],
    [false, ['search']],
  ])('warns that bare router.tools would forget a call, and refuses it if strict (%s)', async (strictMode, ran) => {
    const built = buildRouter(PIPELINE, { strictMode });
    await runScript('bare router.tools', [run('search')], {}, built);
    expect([built.ran, built.warnings]).toEqual([ran, [expect.stringContaining('Code mode needs a run')]]);
  });

  it("leaves a program's calls out of the history, so the next request needs the run's state", async () => {
    const { router, ran, verdicts } = buildRouter({ pay: { anytime: true, maxCalls: 1 } });
    const request = (current, messages) =>
      loops[loop]({
        model: createScriptedModel([run('pay')]),
        messages,
        experimental_toolCallers: { pay: ['code'] },
        ...current.guide({ tools: { code }, hide: false }),
      });
    const first = router.createRun();
    const history = [
      createUserMessage('go'),
      ...(await request(first, [createUserMessage('go')])).messages,
      createUserMessage('again'),
    ];
    await request(router.createRun({ state: first.snapshot() }), history);
    expect([ran, verdicts()]).toEqual([['pay'], ['pay:maxCalls']]);
    await request(router, history);
    expect(ran).toEqual(['pay', 'pay']);
  });

  it('lists every tool in one catalog under guide(), which reopens nothing', async () => {
    expect(await runScript('guide()', [run('search'), 'search', run('review')])).toMatchObject({
      catalogs: ['search,review,commit'],
      verdicts: ['search:order'],
    });
  });

  it.each(['a scope', 'bare router.tools'])('takes a new catalog for no new turn, with %s', async (bindingMode) => {
    const prepareStep = ({ stepNumber }) => ({ activeTools: stepNumber ? ['code', 'search'] : undefined });
    expect(await runScript(bindingMode, ['search', 'search'], { prepareStep })).toMatchObject({
      catalogs: ['search,review,commit', 'search'],
      verdicts: ['search:order'],
    });
  });

  it('keeps concurrent chats on one messages array apart under guide()', async () => {
    const built = buildRouter(PIPELINE);
    const messages = [createUserMessage('go')];
    const chat = () => runScript('guide()', [run('search'), run('review'), run('commit')], {}, built, messages);
    await Promise.all([chat(), chat(), chat()]);
    expect([built.ran.length, built.verdicts()]).toEqual([9, []]);
  });
});
