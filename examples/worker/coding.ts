import { createRouterFromTools, defineTool } from 'toolroute';
import { z } from 'zod';

/** A stub for your repository. */
const FILES: Record<string, string> = {
  'src/greet.ts': "export const greet = (name: string) => 'Helo, ' + name;",
  'src/main.ts': "import { greet } from './greet';",
};

const change = z.object({ path: z.string(), content: z.string() });

const search = defineTool({
  name: 'search',
  description: 'Find the files that contain some text.',
  entry: true,
  nextAllowed: ['review'],
  inputSchema: z.object({ query: z.string() }),
  execute: async ({ query }) => Object.fromEntries(Object.entries(FILES).filter(([, text]) => text.includes(query))),
});

const review = defineTool({
  name: 'review',
  description: "Check a file's new content.",
  nextAllowed: ['commit'],
  inputSchema: change,
  async execute({ path }) {
    // A call that throws unlocks nothing.
    if (!Object.hasOwn(FILES, path)) throw new Error(`There is no file ${path}.`);
    return { approved: path };
  },
});

const commit = defineTool({
  name: 'commit',
  description: "Commit a file's new content.",
  nextAllowed: [],
  inputSchema: change,
  execute: async ({ path }) => ({ committed: path }),
});

export const codingRouter = createRouterFromTools([search, review, commit], { name: 'coding-agent', strictMode: true });
