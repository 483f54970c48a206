import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, readFile } from 'node:fs/promises';
import { basename, delimiter, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { createEmptyProject, type Project, packInto, ROOT } from './support/packed.js';
import { addQuickstart, expectQuickstart, PEERS } from './support/programs.js';

const manifest = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8'));
const readme = await readFile(join(ROOT, 'README.md'), 'utf8');

let repository: Project;
let tarballProject: Project;
let tarball: string;

beforeAll(async () => {
  // A repository of the working tree, so that what is tested includes changes not yet committed.
  repository = await createEmptyProject();
  const fileList = execFileSync('git', ['ls-files', '-zco', '--exclude-standard'], { cwd: ROOT, encoding: 'utf8' });
  for (const file of fileList.split('\0').filter((file) => file && existsSync(join(ROOT, file)))) {
    await cp(join(ROOT, file), join(repository.dir, file));
  }
  await repository.run('git', ['init']);
  await repository.run('git', ['add', '.']);
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  await repository.run('git', [...settings.flatMap((setting) => ['-c', setting]), 'commit', '-m', 'Snapshot']);

  tarballProject = await createEmptyProject();
  tarball = await packInto(tarballProject);
});
afterAll(() => Promise.all([repository?.remove(), tarballProject?.remove()]));

/** The commands in the README's install paragraph. */
const installCommands = [...readme.matchAll(/^(npm install|pnpm add) .*toolroute.* ai zod @opentelemetry\/api$/gm)].map(
  ([command]) => command,
);

it('documents the tarball on npm and pnpm, and the git URL on npm', () => {
  expect(installCommands).toEqual([
    expect.stringMatching(`^npm install /path/to/toolroute/${basename(tarball)} `),
    expect.stringMatching(`^pnpm add /path/to/toolroute/${basename(tarball)} `),
    expect.stringMatching(/^npm install .*git\+file:/),
  ]);
});

describe.each([
  ['npm', '12'],
  ['pnpm', '12'],
])('with %s %s', (packageManager, version) => {
  let env: NodeJS.ProcessEnv;
  beforeAll(async () => {
    const toolProject = await createEmptyProject();
    await toolProject.run('npm', ['install', `${packageManager}@${version}`]);
    env = { PATH: [join(toolProject.dir, 'node_modules/.bin'), process.env.PATH].join(delimiter) };
    expect((await toolProject.run(packageManager, ['--version'], env)).stdout).toMatch(new RegExp(`^${version}\\.`));
    return toolProject.remove;
  });

  it.each(installCommands.filter((command) => command.startsWith(packageManager)))(
    'runs the quickstart after `%s`',
    async (command) => {
      const project = await createEmptyProject();
      onTestFinished(project.remove);
      const args = command
        .split(' ')
        .slice(1)
        .map((arg) => PEERS.find((peer) => peer.startsWith(`${arg}@`)) ?? arg)
        .map((arg) => (arg.endsWith('.tgz') ? tarball : arg.replace('/path/to/toolroute', repository.dir)));

      await project.run(packageManager, args, env);
      await addQuickstart(project);

      expectQuickstart(project, await project.run('node', ['quickstart.ts']));
      const declaredFiles = [...Object.values(manifest.bin), ...Object.values(manifest.exports).flatMap(getTargets)];
      expect(declaredFiles.filter((file) => !existsSync(join(project.dir, 'node_modules/toolroute', file)))).toEqual(
        [],
      );
    },
    600_000,
  );
});

const getTargets = (entry) => (typeof entry === 'string' ? [entry] : Object.values(entry));

describe('the tarball', () => {
  const runLinter = async (tool, ...args) =>
    (await tarballProject.run(join(ROOT, 'node_modules/.bin', tool), args)).stdout;

  it('is clean by publint', async () => {
    expect(await runLinter('publint', 'run', tarball, '--strict')).toContain('All good');
  });

  it('is clean by are-the-types-wrong', async () => {
    // It exits with 0 for a package that has no types at all.
    expect(await runLinter('attw', tarball, '--profile', 'esm-only', '--no-definitely-typed')).toContain(
      'node16 (from ESM)',
    );
  });

  it.each(['typescript', 'typescript-5'])('has types under which the quickstart compiles with %s', async (compiler) => {
    await tarballProject.run('npm', ['install', tarball, ...PEERS]);
    await addQuickstart(tarballProject);
    const options = '--noEmit --strict --skipLibCheck --module nodenext --target es2023'.split(' ');
    const tsc = join(ROOT, 'node_modules', compiler, 'bin/tsc');
    expect((await tarballProject.run('node', [tsc, ...options, 'quickstart.ts'])).stdout).toBe('');
  });
});
