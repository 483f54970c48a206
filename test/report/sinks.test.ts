import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { executeStep } from '../support/direct.js';
import { buildRouter, PIPELINE, sleep } from '../support/routers.js';

describe.each([true, false])('with strictMode: %s', (strictMode) => {
  it('gives console.warn the line alone by default', async () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const run = buildRouter(PIPELINE, { strictMode, warn: undefined }).router.createRun();
    await executeStep(run, 'commit');
    expect(warn.mock.calls).toEqual([[run.violations[0].message]]);
  });

  describe.each([
    ['throws', () => JSON.parse('{')],
    ['rejects', () => Promise.reject(new Error('down'))],
    ['hangs', () => new Promise(() => {})],
  ])('a sink that %s', (_, broken) => {
    it.each(['warn', 'onViolation'])('as %s changes nothing, for the call or the other sink', async (sink) => {
      const { router, ran, warnings, violations } = buildRouter(PIPELINE, { strictMode, [sink]: broken });
      const ended = await router.tools.commit.execute({}).catch(({ reason }) => reason);
      expect([ended, ran]).toEqual(strictMode ? ['order', []] : ['commit done', ['commit']]);
      expect([...warnings, ...violations]).toHaveLength(1);
    });
  });

  it("passes waitUntil each sink's promise, which never rejects", async () => {
    let flushed = false;
    const { router } = buildRouter(PIPELINE, {
      strictMode,
      warn: () => Promise.reject(new Error('down')),
      async onViolation() {
        await sleep(5);
        flushed = true;
      },
    });
    const promises: unknown[] = [];
    await executeStep(router.createRun({ waitUntil: (promise) => promises.push(promise) }), 'commit');
    expect([(await Promise.all(promises)).length, flushed]).toEqual([2, true]);
  });

  it('does not call waitUntil when no sink returns a promise', async () => {
    const waitUntil = vi.fn();
    await executeStep(buildRouter(PIPELINE, { strictMode }).router.createRun({ waitUntil }), 'commit');
    expect(waitUntil).not.toHaveBeenCalled();
  });

  it('continues when waitUntil throws', async () => {
    const { router, violations } = buildRouter(PIPELINE, { strictMode, warn: async () => {} });
    expect(await executeStep(router.createRun({ waitUntil: () => JSON.parse('{') }), 'commit')).toEqual(['order']);
    expect(violations).toHaveLength(1);
  });
});
