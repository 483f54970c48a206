import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Throws if a built page links to a heading that does not exist. VitePress checks only the page. */
export function checkAnchors(directory: string): void {
  const pages = new Map(
    globSync('**/*.html', { cwd: directory }).map((file) => [`/${file}`, readFileSync(join(directory, file), 'utf8')]),
  );
  const brokenLinks = [...pages].flatMap(([page, html]) =>
    [...html.matchAll(/<a [^>]*?href="(?!https?:)([^"#]*)#([^"]+)"/g)]
      .filter(([, to, id]) => !pages.get(to ? to.replace(/\/$/, '/index.html') : page)?.includes(` id="${id}"`))
      .map(([, to, id]) => `${page} links to ${to}#${id}`),
  );
  if (brokenLinks.length) throw new Error(`These headings do not exist:\n${brokenLinks.join('\n')}`);
}
