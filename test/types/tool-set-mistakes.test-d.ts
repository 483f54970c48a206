// Same format as mistakes.test-d.ts.
import { createRouterFromToolSet } from 'toolroute';
import { tools } from './tool-set.test-d.js';

createRouterFromToolSet(tools, {
  comit: { maxCalls: 1 }, // ^The tool set has no tool 'comit'.
  edit: { nextAllowed: ['dynamic'] }, // ^Tool 'edit' lists 'dynamic' in nextAllowed, so 'dynamic' needs its own nextAllowed
  runTests: { required: { after: ['eidt'] }, succeeded: ({ exitCode }) => !exitCode }, // ^Tool 'runTests' references unknown tool 'eidt' in required.after.
  commit: { once: 'mesage' }, // ^Tool 'commit' references unknown field 'input.mesage' of tool 'commit' in once.
  ask: { anytime: true, nextAllowed: [] }, // ^Tool 'ask' is anytime, so it has no nextAllowed.
});

createRouterFromToolSet(tools, {
  edit: { nextAllowed: ['comit'] }, // ^Tool 'edit' references unknown tool 'comit' in nextAllowed.
  runTests: { requires: [{ tool: 'edit', same: { path: 'output.files.*.pth' } }] }, // ^Tool 'runTests' references unknown field 'output.files.*.pth' of tool 'edit' in requires.
  commit: { limits: [{ max: 1, per: 'global' }] }, // ^Tool 'commit' has a limit with per, which needs an id.
  ask: { provenance: [{ fields: ['qestion'], from: ['<user>'] }] }, // ^Tool 'ask' references unknown field 'input.qestion' of tool 'ask' in provenance.
  dynamic: { cases: { a: { when: (input) => !input, requires: ['dynamic.b'] } } }, // ^Case 'dynamic.a' references unknown case 'dynamic.b' in requires.
});

createRouterFromToolSet(tools, { comit: { maxCalls: 1 }, edit: { succeeded: (output) => !output } }); // comit
createRouterFromToolSet(tools, { edit: { maxCall: 1 } }); // Did you mean to write 'maxCalls'?
createRouterFromToolSet(tools, { edit: { requires: [{ tool: 'ask', sinse: ['ask'] }] } }); // 'sinse' does not exist
createRouterFromToolSet(tools, { edit: { name: 'other' } }); // 'name' does not exist
createRouterFromToolSet(tools, { edit: { checks: [(input) => !input.pth] } }); // Property 'pth' does not exist
createRouterFromToolSet(tools, { runTests: { succeeded: (output) => output.ok } }); // Property 'ok' does not exist
createRouterFromToolSet(tools, { edit: { nextAllowed: ['edit'], nextWhen: () => ['ask'] } }); // is not assignable to type '"edit"'
createRouterFromToolSet(tools, { edit: { cases: { a: { when: () => true, once: 'path' } } } }); // 'once' does not exist
