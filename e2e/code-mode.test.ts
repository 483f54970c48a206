import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import sdk from 'ai/package.json' with { type: 'json' };
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { PIPELINE } from '../test/support/routers.js';
import { installPacked, type Project } from './support/packed.js';

const PAYMENT = { pay: { anytime: true, maxCalls: 1 } };

let project: Project;

beforeAll(async () => {
  // This release of code mode pins an `ai` older than any that ToolRoute supports, so its peer range is overridden.
  const packages = ['@ai-sdk/code-mode@1.0.42', `ai@${sdk.version}`, '@opentelemetry/api@1', 'zod@4'];
  project = await installPacked({ dependencies: ['--legacy-peer-deps', ...packages] });
  await copyFile(new URL('code-mode-app.mjs', import.meta.url), join(project.dir, 'app.mjs'));
});
afterAll(() => project?.remove());

const createProgram = (...tools) => tools.map((tool) => `await tools.${tool}({});`).join('');

async function runScenario(bindingMode, tools, programs, hide = false) {
  const { stdout } = await project.run(process.execPath, [
    'app.mjs',
    JSON.stringify({ bindingMode, tools, programs, hide }),
  ]);
  return JSON.parse(stdout);
}

describe.each(['guide()', 'a scope'])('code mode with %s', (bindingMode) => {
  it('runs a legal chain in one program, and blocks the call after it', async () => {
    expect(
      await runScenario(bindingMode, PIPELINE, [createProgram('search', 'review', 'commit', 'commit')]),
    ).toMatchObject({
      ran: ['search', 'review', 'commit'],
      verdicts: ['commit:order'],
      // The sandbox hides a tool's own error from the model.
      errors: [expect.not.stringContaining('legal next')],
    });
  });

  it('asks for the approval of a legal call only', async () => {
    const tools = { ...PIPELINE, commit: { ...PIPELINE.commit, needsApproval: true } };
    expect(
      await runScenario(bindingMode, tools, [createProgram('commit'), createProgram('search', 'review', 'commit')]),
    ).toMatchObject({
      ran: ['search', 'review', 'commit'],
      asked: ['commit'],
      verdicts: ['commit:order'],
    });
  });

  it('keeps its state from one program to the next', async () => {
    expect(
      await runScenario(bindingMode, PIPELINE, [createProgram('search', 'review'), createProgram('commit')]),
    ).toMatchObject({
      ran: ['search', 'review', 'commit'],
      verdicts: [],
    });
  });

  it('enforces a limit within a program and across programs', async () => {
    const programs = ['await Promise.allSettled([tools.pay({}), tools.pay({})]);', createProgram('pay')];
    expect(await runScenario(bindingMode, PAYMENT, programs)).toMatchObject({
      ran: ['pay'],
      verdicts: [expect.stringMatching(/^pay:(parallel|maxCalls)$/), 'pay:maxCalls'],
    });
  });
});

it('evaluates each call of a program as it comes, when guide() hides', async () => {
  const programs = [createProgram('commit'), createProgram('search', 'review', 'commit')];
  expect(await runScenario('guide()', PIPELINE, programs, true)).toMatchObject({
    ran: ['search', 'review', 'commit'],
    verdicts: ['commit:order'],
  });
});

it('refuses a call through bare router.tools, and warns why', async () => {
  expect(await runScenario('bare router.tools', PIPELINE, [createProgram('search')])).toMatchObject({
    ran: [],
    warnings: [expect.stringContaining('Code mode needs a run')],
  });
});
