// Renders the README's image from the output of `tsc` and the quickstart.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const COLUMNS = 100;
const COLORS = { note: '#8b949e', command: '#79c0ff', code: '#e6edf3', error: '#ff7b72' };
const ILLEGAL_CALL = "nextTools(router, 'search').commit;";

type Line = readonly [kind: keyof typeof COLORS, text: string];

const root = join(import.meta.dirname, '..');
const directory = join(root, '.scratch', 'picture');
const quickstart = readFileSync(join(root, 'examples/quickstart.ts'), 'utf8');

const runNode = (...args: string[]) => spawnSync(process.execPath, args, { cwd: directory, encoding: 'utf8' });

mkdirSync(directory, { recursive: true });
writeFileSync(join(directory, 'quickstart.ts'), quickstart);
writeFileSync(
  join(directory, 'loop.ts'),
  `import { nextTools } from 'toolroute';\nimport { router } from './quickstart.js';\n${ILLEGAL_CALL}\n`,
);
const compilerOptions = { strict: true, module: 'nodenext', skipLibCheck: true, noEmit: true, types: ['node'] };
writeFileSync(join(directory, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
const compileResult = runNode(join(root, 'node_modules/typescript/bin/tsc'), '--pretty', 'false');
const runResult = runNode('quickstart.ts');
rmSync(directory, { recursive: true });

if (
  !compileResult.stdout.includes("Property 'commit' does not exist") ||
  !runResult.stderr.includes('ToolRouteViolation')
) {
  throw new Error(
    `Expected a compile error from tsc and a ToolRouteViolation from the quickstart. Output:\n${compileResult.stdout}${runResult.stderr}`,
  );
}

const wrapLine = ([kind, text]: Line): Line[] =>
  (text.trim().match(new RegExp(`\\S.{0,${COLUMNS - 1}}(?=\\s|$)`, 'g')) ?? ['']).map((part) => [kind, part]);

const transcript: Line[] = [
  ['note', '# Your code calls commit straight after search'],
  ['command', '$ tail -n 1 loop.ts'],
  ['code', ILLEGAL_CALL],
  ['command', '$ npx tsc'],
  ['error', compileResult.stdout],
  ['code', ''],
  ['note', '# The model calls commit straight after search'],
  ['command', '$ node quickstart.ts'],
  ['error', runResult.stderr],
  ['code', runResult.stdout],
];
const lines = transcript.flatMap(wrapLine);
const escapeXml = (text: string): string => text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
const [width, height] = [COLUMNS * 8.5 + 48, lines.length * 22 + 36];

writeFileSync(
  join(root, 'docs/images/same-mistake.svg'),
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" role="img" font-size="14" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<title>One bad call, rejected by the compiler and at run time</title>
<rect width="100%" height="100%" rx="10" fill="#0d1117"/>
${lines.map(([kind, text], row) => `<text x="24" y="${34 + row * 22}" fill="${COLORS[kind]}">${escapeXml(text)}</text>`).join('\n')}
</svg>
`,
);
