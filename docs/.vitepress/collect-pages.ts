// The pages link as they do in the repository. The site is built from a copy of them, and of all that they link to.

import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { getPagePath, PAGES } from './pages.ts';

/** A code block, which is not rewritten, or a link to a file with its anchor. */
const LINK = /^```.*?^```|\]\((?!https?:|#)([^)#]+)(#[^)]*)?\)/gms;

const IMAGE = /\.(png|svg)$/;

/** Fills the directory `site` from the repository at `root`. Throws on a link to a file that does not exist. */
export function collectPages(root: string, site: string): void {
  const readRepositoryFile = (path: string): string => readFileSync(join(root, path), 'utf8');
  const paths = new Set(PAGES);

  function rewriteLinks(markdown: string, from: string, directory: string): string {
    return markdown.replace(LINK, (match, href?: string, anchor = '') => {
      if (!href) return match;
      const target = posix.join(directory, href).replace(/\/$/, '');
      if (!existsSync(join(root, target))) throw new Error(`${from} links to ${href}, which does not exist.`);
      if (IMAGE.test(target)) {
        cpSync(join(root, target), join(site, target));
        return `](/${target})`;
      }
      if (target.endsWith('.md') && !PAGES.includes(target)) throw new Error(`${target} is not listed in pages.ts.`);
      paths.add(target);
      return `](/${getPagePath(target)}${anchor})`;
    });
  }

  function renderMarkdown(path: string): string {
    if (path.endsWith('.md')) return rewriteLinks(readRepositoryFile(path), path, posix.dirname(path));
    const heading = `---\nsearch: false\naside: false\n---\n# \`${path}\`\n\n`;
    if (!statSync(join(root, path)).isDirectory()) {
      return `${heading}\`\`\`\`\`${posix.extname(path).slice(1)}\n${readRepositoryFile(path).trimEnd()}\n\`\`\`\`\`\n`;
    }
    // Only what is committed: a directory may also contain builds and secrets.
    const files = execFileSync('git', ['ls-files'], { cwd: join(root, path), encoding: 'utf8' })
      .trim()
      .split('\n');
    const list = files.map((name) => `- [\`${name}\`](${name})\n`);
    return heading + rewriteLinks(list.join(''), path, path);
  }

  rmSync(site, { recursive: true, force: true });
  // The set grows as links are found.
  for (const path of paths) {
    mkdirSync(join(site, posix.dirname(getPagePath(path))), { recursive: true });
    writeFileSync(join(site, getPagePath(path)), renderMarkdown(path));
  }
}
