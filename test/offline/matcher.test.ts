import { expect, it } from 'vitest';
import { toFollowRoute } from '../../src/vitest.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { loops } from '../support/sdk.js';
import { FORMATS } from './formats.js';

expect.extend({ toFollowRoute });

const { router } = buildRouter(PIPELINE);

it('passes a trajectory that follows the route', () => {
  expect(['search', 'review', 'commit']).toFollowRoute(router);
  expect(() => expect(['search']).not.toFollowRoute(router)).toThrow('and it follows it');
});

it('marks a call that the guard blocked', async () => {
  const model = createScriptedModel(['search', ['other', 'commit'], 'review']);
  const { steps } = await loops.generateText({ model, prompt: 'go', tools: router.tools });
  expect(() => expect(steps).toFollowRoute(router)).toThrow(
    [
      'Expected the trajectory to follow the route, and it has 1 violation:',
      '',
      '  0  search',
      '  1  other (outside the router, hidden)',
      '> 2  commit (same step, blocked)',
      `     ^ ToolRouteViolation: 'commit' called after 'search'; legal next: [review] (${router.routerVersion})`,
      '  3  review',
      '  4  (end)',
    ].join('\n'),
  );
});

it('marks the end for a required tool', () => {
  const { router } = buildRouter({ ...PIPELINE, commit: { nextAllowed: [], required: true } });
  expect(() => expect(['search']).toFollowRoute(router)).toThrow(/> 1 {2}\(end\)\n +\^ .*'commit' is required/);
});

it('marks the end of each turn that leaves an obligation unmet', () => {
  const { router } = buildRouter({ edit: {}, test: { required: { after: ['edit'] } } });
  expect(() => expect(['edit', { user: 'Go on.' }, 'test']).toFollowRoute(router)).toThrow(
    /0 {2}edit\n> 1 {2}\(end of turn\)\n +\^ .*'test' is required.*\n {2}1 {2}test\n {2}2 {2}\(end\)/,
  );
});

it('fails on a result whose call is missing', () => {
  const pruned = FORMATS.openai(['commit']).slice(1);
  expect(() => expect(pruned).toFollowRoute(router)).toThrow('it lacks the call of 1 result');
});

it('fails on what is not a trajectory, under .not too', () => {
  expect(() => expect(undefined).not.toFollowRoute(router)).toThrow('should be a list');
});
