// Read as mistakes.test-d.ts is.
import { createPolicy } from 'toolroute/core';
import { z } from 'zod';

const inputSchema = z.object({ id: z.string() });

createPolicy([
  { name: 'a', nextAllowed: ['b', 'z'] }, // ^Tool 'a' references unknown tool 'z' in nextAllowed.
  { name: 'b', nextAllowed: [], inputSchema, outputSchema: inputSchema, cases: { x: { when: ({ id }) => !id } } },
  { name: 'c', anytime: true, requires: ['b.y'], checks: [(input) => !input] }, // ^Tool 'c' references unknown case 'b.y' in requires.
  { name: 'd', anytime: true, notAfter: [{ tool: 'b.x', same: { id: 'output.di' } }] }, // ^Tool 'd' references unknown field 'output.di' of tool 'b' in notAfter.
  { name: 'e', anytime: true, inputSchema, serial: 'di' }, // ^Tool 'e' references unknown field 'input.di' of tool 'e' in serial.
  { name: 'f', anytime: true, limits: [{ max: 1, since: ['z'] }] }, // ^Tool 'f' references unknown tool 'z' in since.
  { name: 'g', anytime: true, cases: { x: { when: (input) => !input, notAfter: ['z'] } } }, // ^Case 'g.x' references unknown tool 'z' in notAfter.
  { name: 'h', entry: true }, // ^Tool 'h' is an entry, so it needs nextAllowed.
  { name: 'i', anytime: true, nextAllowed: [] }, // ^Tool 'i' is anytime, so it has no nextAllowed.
]);

createPolicy([{ name: 'a', nextAllowed: ['a'], nextWhen: () => ['b'] }]); // is not assignable to type '"a"'
createPolicy([{ name: 'a', anytime: true, maxCall: 1 }]); // Did you mean to write 'maxCalls'?
createPolicy([{ name: 'a', anytime: true, notAfter: [{ tool: 'a', sinse: ['a'] }] }]); // 'sinse' does not exist
createPolicy([{ name: 'a', anytime: true, mode: 'aks' }]); // Type '"aks"' is not assignable
createPolicy([{ name: 'a', anytime: true, inputSchema, checks: [(input) => !input.di] }]); // Property 'di' does not exist
createPolicy([{ name: 'a', anytime: true, inputSchema, checks: [(input: { id: number }) => !input] }]); // 'string' is not assignable to type 'number'

createPolicy([
  { name: 'a', nextAllowed: ['b'] }, // ^Tool 'a' lists 'b' in nextAllowed, so 'b' needs its own nextAllowed, or anytime: true.
  { name: 'b', inputSchema, outputSchema: z.array(inputSchema) },
  { name: 'c', inputSchema, once: { same: ['di'], describeResult: (output) => output.id } }, // ^Tool 'c' references unknown field 'input.di' of tool 'c' in once.
  { name: 'd', limits: [{ max: 1, per: 'tenant' }] }, // ^Tool 'd' has a limit with per, which needs an id.
  { name: 'e', provenance: [{ fields: ['id'], from: [{ tool: 'b', path: 'output.*.di' }] }] }, // ^Tool 'e' references unknown field 'output.*.di' of tool 'b' in provenance.
  { name: 'f', required: { after: ['z'] } }, // ^Tool 'f' references unknown tool 'z' in required.after.
  { name: 'g', serial: 'ids.*' }, // ^Tool 'g' has 'input.ids.*' in serial.
]);

createPolicy([{ name: 'a', outputSchema: inputSchema, once: { same: 'id', describeResult: (output) => output.di } }]); // Property 'di' does not exist
createPolicy([{ name: 'a', cases: { b: { when: () => true, once: 'id' } } }]); // 'once' does not exist
