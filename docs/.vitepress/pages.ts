/** The pages of the site, by section: each one's file in the repository, and its name in the sidebar. */
export const SECTIONS: Record<string, Record<string, string>> = {
  Guide: {
    'README.md': 'Start',
    'docs/quickstart.md': 'Quickstart',
    'docs/recipes.md': 'Recipes',
  },
  'Your host and store': {
    'docs/hosts.md': 'Hosts',
    'docs/stores.md': 'Stores',
  },
  Reference: {
    'docs/rules.md': 'Rules',
    'docs/runs.md': 'Runs',
    'docs/guiding.md': 'Guiding the model',
    'docs/observability.md': 'Observability',
    'docs/on-call.md': 'On call',
    'docs/testing-and-cli.md': 'Testing and the CLI',
    'docs/logs.md': 'Log formats',
    'docs/api.md': 'API',
  },
  Examples: {
    'examples/nextjs/README.md': 'Next.js',
    'examples/worker/README.md': 'Cloudflare Worker',
    'examples/cloudflare-agent/README.md': 'Cloudflare Agents',
    'examples/inbox/README.md': 'Inbox',
    'examples/retail/README.md': 'Retail support',
    'examples/airline/README.md': 'Airline support',
  },
  Project: {
    'docs/design.md': 'Design',
    'docs/performance.md': 'Performance',
    'COMPATIBILITY.md': 'Compatibility',
    'CHANGELOG.md': 'Changelog',
  },
};

export const PAGES: string[] = Object.values(SECTIONS).flatMap(Object.keys);

/** The pages in the top menu. */
export const NAV_PAGES: string[] = ['docs/quickstart.md', 'docs/recipes.md', 'docs/rules.md', 'docs/api.md'];

/** Search terms that rank a page first, whether or not its text contains them. */
export const SEARCH_KEYWORDS: Record<string, string> = {
  'docs/quickstart.md': 'getting started tutorial',
  'docs/rules.md': 'nextAllowed requires notAfter maxCalls',
  'docs/on-call.md': 'runbook incident troubleshooting',
};

/** A page's file on the site. A README is its directory's index, and a source file or directory gets a page of its own. */
export const getPagePath = (path: string): string =>
  path.endsWith('.md') ? path.replace(/README\.md$/, 'index.md') : `source/${path.replaceAll('.', '-')}.md`;
