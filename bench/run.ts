// npm run bench -- [group...]
import { execSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import manifest from './package.json' with { type: 'json' };
import { COST_HEADER, type Report, type Row, toMarkdown, toPlainText } from './support/table.ts';

/** The files in groups/. The first is the headline, and its summary is a whole table. */
const GROUPS = [
  'latency',
  'request',
  'workerd',
  'core',
  'rules',
  'stores',
  'records',
  'langchain',
  'providers',
  'mcp',
  'violations',
  'cli',
  'types',
  'size',
];

const PAGE = join(import.meta.dirname, '../docs/performance.md');
const FIGURES = /(?<=<!-- bench:start -->)[\s\S]*(?=<!-- bench:end -->)/;

function exitWithError(message: string): never {
  console.error(message);
  process.exit(1);
}

function getInstalledVersion(name: string): string | undefined {
  const files = ['.', '..'].map((parent) => join(import.meta.dirname, parent, 'node_modules', name, 'package.json'));
  const file = files.find(existsSync);
  return file && JSON.parse(readFileSync(file, 'utf8')).version;
}

const describeMachine = (): string => `Measured on ${new Date().toISOString().slice(0, 10)}: ${cpus()[0]?.model}, \
${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)}, Node ${process.versions.node}, \
ai ${getInstalledVersion('ai')}.`;

async function runGroup(group: string): Promise<void> {
  const { measure }: { measure(): Promise<Report> } = await import(`./groups/${group}.ts`);
  const { tables, summary } = await measure();
  console.log(`# ${group} (${process.uptime().toFixed()} s)\n\n${tables.map(toPlainText).join('\n\n')}\n`);
  process.send?.(summary);
}

/** Each group has its own process, so that no code is optimized for the object shapes of another group. */
async function forkGroups(groups: string[]): Promise<Row[][]> {
  const summaries: Row[][] = [];
  for (const group of groups) {
    const child = fork(import.meta.filename, [group]).on('message', (summary: Row[]) => summaries.push(summary));
    const [exitCode] = await once(child, 'close');
    if (exitCode !== 0) exitWithError(`The group '${group}' failed with exit code ${exitCode}.`);
  }
  return summaries;
}

async function updatePage(): Promise<void> {
  if (!FIGURES.test(readFileSync(PAGE, 'utf8'))) exitWithError(`${PAGE} has no bench:start and bench:end markers.`);
  const machine = describeMachine();
  const [headline = [], ...summaries] = await forkGroups(GROUPS);
  const blocks = [toMarkdown(headline), '## Other features', toMarkdown([COST_HEADER, ...summaries.flat()]), machine];
  const page = readFileSync(PAGE, 'utf8').replace(FIGURES, () => `\n\n${blocks.join('\n\n')}\n\n`);
  writeFileSync(PAGE, page);
}

const groups = process.argv.slice(2);
const unknownGroup = groups.find((group) => !GROUPS.includes(group));
if (unknownGroup) exitWithError(`There is no group '${unknownGroup}'. The groups are: ${GROUPS.join(', ')}.`);

if (Object.entries(manifest.dependencies).some(([name, version]) => getInstalledVersion(name) !== version)) {
  execSync('npm ci', { cwd: import.meta.dirname, stdio: ['ignore', 2, 2] });
}

if (groups.length === 1) await runGroup(groups[0] as string);
else if (groups.length) await forkGroups(groups);
else await updatePage();
