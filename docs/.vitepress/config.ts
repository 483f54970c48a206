import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitepress';
import { checkAnchors } from './check-anchors.ts';
import { collectPages } from './collect-pages.ts';
import { getPagePath, NAV_PAGES, SEARCH_KEYWORDS, SECTIONS } from './pages.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
const srcDir = join(root, 'docs/.vitepress/site');
collectPages(root, srcDir);

const getPageUrl = (path: string): string => `/${getPagePath(path)}`.replace(/(index)?\.md$/, '');

const pageTitles: Record<string, string> = Object.assign({}, ...Object.values(SECTIONS));

/** Returns the keywords of a page for its first section. `id` is the section's URL, and `titles` its parent headings. */
function getSearchKeywords({ id, titles }: { id: string; titles: string[] }): string | undefined {
  if (titles.length) return undefined;
  return Object.entries(SEARCH_KEYWORDS).find(([path]) => id.startsWith(`${getPageUrl(path)}.html`))?.[1];
}

export default defineConfig({
  title: 'ToolRoute',
  description: 'Rules for the tool calls of an agent.',
  srcDir,
  buildEnd: ({ outDir }) => checkAnchors(outDir),
  markdown: {
    codeTransformers: [
      {
        // theme/style.css indents the continuation of a wrapped line by this much.
        line(element, lineNumber) {
          const indentWidth = this.source.split('\n')[lineNumber - 1]?.search(/\S|$/);
          if (indentWidth) element.properties.style = `--indent:${indentWidth}ch`;
        },
      },
    ],
  },
  themeConfig: {
    outline: [2, 3],
    nav: NAV_PAGES.map((path) => ({ text: pageTitles[path], link: getPageUrl(path) })),
    sidebar: Object.entries(SECTIONS).map(([text, pages]) => ({
      text,
      items: Object.entries(pages).map(([path, text]) => ({ text, link: getPageUrl(path) })),
    })),
    search: {
      provider: 'local',
      options: {
        miniSearch: {
          options: {
            fields: ['title', 'titles', 'text', 'keywords'],
            // Called only at build time, when the index is created.
            extractField: (section, field) => (field === 'keywords' ? getSearchKeywords(section) : section[field]),
          },
          searchOptions: { boost: { keywords: 20, title: 4, text: 2, titles: 1 } },
        },
      },
    },
  },
});
