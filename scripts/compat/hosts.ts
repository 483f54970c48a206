import { getInstalledVersion, ROOT } from '../../e2e/support/packed.ts';
import type { Row } from './render-page.ts';
import { filterByTitle, runSuite } from './suite.ts';

/** Each host's package, a pattern for the files or titles of its tests, and a description of their coverage. */
export const HOSTS = [
  [
    '@anthropic-ai/sdk',
    /Anthropic|guardRunner|runToolCalls/,
    'By hand and the tool runner, eager too, on Node and workerd',
  ],
  ['openai', /OpenAI|runToolCalls/, 'Responses and Chat Completions, on Node and workerd'],
  ['langchain', /langchain/i, '`createAgent`, on Node'],
  ['@modelcontextprotocol/server', /server 2|through guardServer/, 'stdio on Node, and HTTP on Node and workerd'],
  ['@modelcontextprotocol/sdk', /(mcp|conformance)\.test.*sdk 1/, 'In memory and HTTP, on Node'],
  [
    '@modelcontextprotocol/server-filesystem',
    /stdio\.test|toolroute mcp/,
    '`toolroute mcp` before it, and before servers that fail',
  ],
] as const;

export async function testHosts(): Promise<Row[]> {
  const allResults = await runSuite([
    '--project',
    'main',
    '--project',
    'workers',
    'test/hosts/',
    'workers-test/other-hosts',
  ]);
  return HOSTS.map(([host, title, description]) => ({
    name: `\`${host}\``,
    version: getInstalledVersion(ROOT, host),
    description,
    results: filterByTitle(allResults, title),
  }));
}
