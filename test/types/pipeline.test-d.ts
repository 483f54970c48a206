import { createRouterFromTools, defineTool } from 'toolroute';
import { z } from 'zod';

export const search = defineTool({
  name: 'search',
  nextAllowed: ['review'],
  inputSchema: z.object({ query: z.string() }),
  execute: async ({ query }) => ({ hits: [query], draft: { id: 'a' } }),
  nextWhen: ({ hits }) => (hits.length ? ['review'] : []),
});

export const review = defineTool({
  name: 'review',
  nextAllowed: ['commit'],
  requires: [{ tool: 'search', same: { id: 'output.draft.id' } }],
  inputSchema: z.object({ id: z.string() }),
  async *execute({ id }) {
    yield { id, ok: true };
  },
  succeeded: ({ ok }) => ok,
});

export const commit = defineTool({
  name: 'commit',
  nextAllowed: [],
  requires: [{ anyOf: ['search', { tool: 'review', same: 'id' }] }],
  inputSchema: z.object({ id: z.string() }),
  execute: () => 1,
});

export const router = createRouterFromTools([search, review, commit], { strictMode: true });
