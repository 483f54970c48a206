import { join } from 'node:path';
import { createEmptyProject, getInstalledVersion, ROOT } from '../../e2e/support/packed.ts';
import type { Row } from './render-page.ts';
import { runSuite } from './suite.ts';

/** Runs test/sdk against a release of `ai`, which is installed outside the checkout. */
export async function testSdkRelease(release: string): Promise<Row> {
  const project = await createEmptyProject();
  try {
    await project.run('npm', ['install', `ai@${release}`, `zod@${getInstalledVersion(ROOT, 'zod')}`]);
    const version = getInstalledVersion(project.dir, 'ai');
    const results = await runSuite(['--config', join(import.meta.dirname, 'sdk.config.ts')], {
      SDK_PROJECT: project.dir,
      SDK_VERSION: version,
    });
    return { name: '`ai`', version, description: '`test/sdk`', results };
  } finally {
    await project.remove();
  }
}
