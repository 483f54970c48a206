import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { COMPILERS, getTypeErrors } from '../support/tsc.js';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');

it.each(Object.entries(COMPILERS))("fits the hosts' own types under TypeScript %s", (_version, compiler) => {
  const files = { 'hosts.ts': read('types.test-d.ts'), 'pipeline.ts': read('../types/pipeline.test-d.ts') };
  expect(getTypeErrors(files, { compiler })).toEqual([]);
});
