// Each line with a comment must fail to compile, with a message that holds the comment. No other line may.
// After a ^, the message must start with it, as the name of a property.
import { createRouterFromTools, defineTool, nextTools } from 'toolroute';
import { createPolicy } from 'toolroute/core';
import { z } from 'zod';
import { commit, review, router, search } from './pipeline.test-d.js';
import { getOrder, orders, refund, shell } from './rules.test-d.js';

const tool = { name: 'extra', inputSchema: z.object({ id: z.string() }), execute: () => 1 } as const;
const free = { ...tool, anytime: true } as const;

createRouterFromTools([
  search, // ^Tool 'search' references unknown tool 'review' in nextAllowed.
  defineTool({ ...review, name: 'inspect', nextAllowed: [], requires: [] }),
]);

const all = [search, review, commit] as const;
const misspelt = defineTool({ ...free, requires: ['serch'] });
const nested = defineTool({ ...free, notAfter: [{ anyOf: [{ tool: 'comit' }] }] });
const unknownOtherField = defineTool({ ...free, requires: [{ tool: 'search', same: 'id' }] });
const unknownOwnField = defineTool({ ...free, requires: [{ tool: 'search', same: 'query' }] });
const deep = defineTool({ ...free, requires: [{ tool: 'search', same: { id: 'output.draft.di' } }] });
const bare = defineTool({ ...free, requires: [{ tool: 'review', same: { id: 'id' } }] });

createRouterFromTools([...all, misspelt]); // Tool 'extra' references unknown tool 'serch' in requires.
createRouterFromTools([...all, nested]); // Tool 'extra' references unknown tool 'comit' in notAfter.
createRouterFromTools([...all, unknownOtherField]); // unknown field 'input.id' of tool 'search' in requires.
createRouterFromTools([...all, unknownOwnField]); // unknown field 'input.query' of tool 'extra' in requires.
createRouterFromTools([...all, deep]); // unknown field 'output.draft.di' of tool 'search' in requires.
createRouterFromTools([...all, bare]); // unknown field 'id' of tool 'review' in requires.

defineTool({ ...tool, nextAllowed: ['a'], nextWhen: () => ['b'] }); // Type '"b"' is not assignable to type '"a"'
defineTool({ ...tool, nextAllowed: [], maxCall: 1 }); // Did you mean to write 'maxCalls'?
defineTool({ ...tool, entry: true }); // Property 'nextAllowed' is missing
defineTool({ ...free, nextAllowed: [] }); // An anytime tool has no nextAllowed.
nextTools(router, 'serch'); // '"serch"' is not assignable
router.guide({ activeTools: ['serch'] }); // '"serch"' is not assignable

const stale = defineTool({ ...free, requires: [{ allOf: [{ tool: 'shell', since: ['refnud'] }] }] });
const noCase = defineTool({ ...free, notAfter: ['shell.tset'] });
const caseNext = defineTool({ ...tool, nextAllowed: ['shell.test'] });
const user = defineTool({ ...free, limits: [{ max: 1, since: ['<usr>'] }] });
const sinceSame = defineTool({ ...free, limits: [{ max: 1, since: [{ tool: 'shell.test', same: 'id' }] }] });
const sum = defineTool({ ...free, limits: [{ max: 1 }, { max: 9, sum: 'amount' }] });
const each = defineTool({ ...free, limits: [{ max: 1, same: 'di' }] });
const serial = defineTool({ ...free, serial: 'path' });
const inCase = defineTool({ ...free, cases: { a: { when: ({ id }) => !id, requires: ['extra.b'] } } });
const several = defineTool({ ...free, requires: ['one', 'two'] });

createRouterFromTools([getOrder, refund, shell, stale]); // ^Tool 'extra' references unknown tool 'refnud' in since.
createRouterFromTools([getOrder, refund, shell, noCase]); // ^Tool 'extra' references unknown case 'shell.tset' in notAfter.
createRouterFromTools([getOrder, refund, shell, caseNext]); // unknown tool 'shell.test' in nextAllowed.
createRouterFromTools([user]); // ^Tool 'extra' references unknown tool '<usr>' in since.
createRouterFromTools([getOrder, refund, shell, sinceSame]); // unknown field 'input.id' of tool 'shell' in since.
createRouterFromTools([sum]); // ^Tool 'extra' references unknown field 'input.amount' of tool 'extra' in limits.
createRouterFromTools([each]); // ^Tool 'extra' references unknown field 'input.di' of tool 'extra' in limits.
createRouterFromTools([serial]); // ^Tool 'extra' references unknown field 'input.path' of tool 'extra' in serial.
createRouterFromTools([inCase]); // ^Case 'extra.a' references unknown case 'extra.b' in requires.
createPolicy([sum]); // ^Tool 'extra' references unknown field 'input.amount' of tool 'extra' in limits.
createRouterFromTools([several]); // ^Tool 'extra' references unknown tool

defineTool({ ...free, requires: [{ tool: 'a', sinse: ['b'] }] }); // 'sinse' does not exist
defineTool({ ...free, limits: [{ max: 1, withinMS: 1 }] }); // Did you mean to write 'withinMs'?
defineTool({ ...free, cases: { a: { when: () => true, maxCall: 1 } } }); // Did you mean to write 'maxCalls'?
defineTool({ ...free, cases: { a: { maxCalls: 1 } } }); // Property 'when' is missing
defineTool({ ...free, mode: 'aks' }); // Type '"aks"' is not assignable
defineTool({ ...free, checks: [(input) => input.di === ''] }); // Property 'di' does not exist
defineTool({ ...free, checks: [async () => true] }); // Promise<
defineTool({ ...free, checks: [(_input, facts) => facts(orders).delete('a')] }); // Property 'delete' does not exist
defineTool({ ...free, remember: (n, facts) => facts(orders).set('a', { status: n }) }); // 'number' is not assignable to type 'string'
