// Same format as mistakes.test-d.ts.
import { createRouterFromTools, defineTool } from 'toolroute';
import { createPolicy } from 'toolroute/core';
import { z } from 'zod';
import { find } from './rule-options.test-d.js';

const tool = { name: 'a', inputSchema: z.object({ id: z.string() }), execute: () => ({ total: 1 }) } as const;

const listing = defineTool({ ...tool, nextAllowed: ['find'] });
const onceField = defineTool({ ...tool, once: 'di' });
const onceList = defineTool({ ...tool, once: ['id', 'di'] });
const onceSame = defineTool({ ...tool, once: { same: 'di', describeResult: ({ total }) => `${total}` } });
const onceWildcard = defineTool({ ...tool, once: '*' });
const perNoId = defineTool({ ...tool, limits: [{ id: 'x', max: 1 }, { max: 1, per: 'global' }, { max: 2 }] });
const perSince = defineTool({ ...tool, limits: [{ id: 'x', max: 1, per: 'global', since: ['<user>'] }] });
const field = defineTool({ ...tool, provenance: [{ fields: ['di'], from: ['<user>'], normalize: (text) => text }] });
const source = defineTool({ ...tool, provenance: [{ fields: ['id'], from: [{ tool: 'fnid', path: 'output.id' }] }] });
const path = defineTool({ ...tool, provenance: [{ fields: ['id'], from: [{ tool: 'find', path: 'output.*.mail' }] }] });
const notArray = defineTool({ ...tool, requires: [{ tool: 'find', same: { id: 'output.*.email.*' } }] });
const inInput = defineTool({ ...tool, requires: [{ tool: 'find', same: { id: 'input.queries.*' } }] });
const inSince = defineTool({ ...tool, limits: [{ max: 1, since: [{ tool: 'find', same: { id: 'output.*' } }] }] });
const after = defineTool({ ...tool, required: { after: ['<user>', 'fnid'] } });
const caseAfter = defineTool({ ...tool, cases: { b: { when: ({ id }) => !id, required: { after: ['fnid'] } } } });
const latest = defineTool({ ...tool, notAfter: [{ tool: 'find', latest: true }] });
const attempts = defineTool({ ...tool, requires: [{ tool: 'find', attempts: 'failed' }] });

createRouterFromTools([find, listing]); // ^Tool 'a' lists 'find' in nextAllowed, so 'find' needs its own nextAllowed, or anytime: true.
createPolicy([find, listing]); // ^Tool 'a' lists 'find' in nextAllowed
createRouterFromTools([onceField]); // ^Tool 'a' references unknown field 'input.di' of tool 'a' in once.
createPolicy([onceField]); // ^Tool 'a' references unknown field 'input.di' of tool 'a' in once.
createRouterFromTools([onceList]); // ^Tool 'a' references unknown field 'input.di' of tool 'a' in once.
createRouterFromTools([onceSame]); // ^Tool 'a' references unknown field 'input.di' of tool 'a' in once.
createRouterFromTools([onceWildcard]); // ^Tool 'a' has 'input.*' in once.
createRouterFromTools([perNoId]); // ^Tool 'a' has a limit with per, which needs an id.
createRouterFromTools([perSince]); // ^Tool 'a' has a limit with per, which takes no since.
createRouterFromTools([field]); // ^Tool 'a' references unknown field 'input.di' of tool 'a' in provenance.
createRouterFromTools([find, source]); // ^Tool 'a' references unknown tool 'fnid' in provenance.
createRouterFromTools([find, path]); // ^Tool 'a' references unknown field 'output.*.mail' of tool 'find' in provenance.
createRouterFromTools([find, notArray]); // ^Tool 'a' references unknown field 'output.*.email.*' of tool 'find' in requires.
createRouterFromTools([find, inInput]); // ^Tool 'a' has 'input.queries.*' in requires.
createRouterFromTools([find, inSince]); // ^Tool 'a' has 'output.*' in since.
createRouterFromTools([find, after]); // ^Tool 'a' references unknown tool 'fnid' in required.after.
createRouterFromTools([find, caseAfter]); // ^Case 'a.b' references unknown tool 'fnid' in required.after.
createRouterFromTools([find, latest]); // ^Tool 'a' has latest in notAfter. Only requires takes it.
createRouterFromTools([find, attempts]); // ^Tool 'a' has attempts in requires.

defineTool({ ...tool, nextWhen: () => ['a'] }); // This tool has no nextAllowed.
defineTool({ ...tool, once: { same: 'id', retryWithinMS: 1 } }); // 'retryWithinMS' does not exist
defineTool({ ...tool, once: { same: 'id', describeResult: (output) => output.id } }); // Property 'id' does not exist
defineTool({ ...tool, cases: { b: { when: () => true, once: 'id' } } }); // 'once' does not exist
defineTool({ ...tool, execute: (_input, { idempotencyKey }) => idempotencyKey.length }); // possibly 'undefined'
defineTool({ ...tool, provenance: [{ fields: ['id'], from: ['user'] }] }); // Type '"user"' is not assignable
defineTool({ ...tool, provenance: [{ fields: ['id'], from: [], normalise: String }] }); // Did you mean to write 'normalize'?
defineTool({ ...tool, required: { after: ['a'], hnit: '' } }); // 'hnit' does not exist
defineTool({ ...tool, limits: [{ max: 1, attempts: 'faild' }] }); // Type '"faild"' is not assignable
defineTool({ ...tool, limits: [{ max: 1, latest: true }] }); // 'latest' does not exist
defineTool({ ...tool, checks: [{ test: () => true, description: 1 }] }); // 'number' is not assignable to type 'string'
