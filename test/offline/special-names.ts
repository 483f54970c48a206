/** Names that mean something to Mermaid, DOT, Markdown, HTML or JavaScript. */
export const SPECIAL_NAMES = [
  'end',
  'graph',
  'node',
  'start',
  'subgraph',
  'two words',
  'say "hi"',
  "it's",
  'back\\slash\\N',
  'a --> b',
  'x"]; evil["y',
  '<img src=x onerror=alert(1)>',
  '&amp; #35;',
  '`code` **bold** _it_',
  '%%{init: {}}%%',
  'direction TB',
  '__proto__',
  '検索 🔍',
];

/** A chain through all of them. */
export const SPECIAL_NAME_CHAIN = Object.fromEntries(
  SPECIAL_NAMES.map((name, index) => [
    name,
    { nextAllowed: SPECIAL_NAMES.slice(index + 1, index + 2), entry: index === 0 },
  ]),
);
