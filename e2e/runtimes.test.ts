import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { installPacked, type Project } from './support/packed.js';
import { addProgram, addQuickstart, expectQuickstart, PEERS } from './support/programs.js';

let project: Project;
let env: NodeJS.ProcessEnv;

beforeAll(async () => {
  project = await installPacked({ dependencies: [...PEERS, 'bun@1.5.0', 'deno@2.9.10'] });
  await addQuickstart(project);
  await addProgram(project, 'e2e/fixtures/scopes.ts');
  env = {
    PATH: [join(project.dir, 'node_modules/.bin'), process.env.PATH].join(delimiter),
    DENO_DIR: join(project.dir, '.deno'),
    DENO_NO_UPDATE_CHECK: '1',
    DO_NOT_TRACK: '1',
  };
});
afterAll(() => project?.remove());

describe.each([
  ['Node', []],
  ['Bun', ['--no-install']],
  ['Deno', ['run', '--cached-only']],
])('the packed package on %s', (name, flags) => {
  const runtime = name.toLowerCase();

  it('runs the quickstart', async ({ task }) => {
    // For scripts/compat.ts.
    task.meta.version = (await project.run(runtime, ['--version'], env)).stdout.match(/\d+\.\d+\.\d+/)?.[0];
    expectQuickstart(project, await project.run(runtime, [...flags, 'quickstart.ts'], env));
  });

  it('detects the runtime, and isolates concurrent scopes', async () => {
    const { stdout } = await project.run(runtime, [...flags, 'scopes.js'], env);
    const runs = Array.from({ length: 50 }, (_, n) =>
      n % 2 ? { prev: 'search', refused: ['commit'] } : { prev: 'commit', refused: [] },
    );
    expect(JSON.parse(stdout)).toEqual({ runtime, direct: runs, streamed: runs });
  });
});
