import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { buildRouter } from '../support/routers.js';
import { COMPILERS, getTypeErrors, ROOT } from '../support/tsc.js';

const readFiles = (...names) =>
  Object.fromEntries(
    names.map((name) => [`${name}.test-d.ts`, readFileSync(new URL(`${name}.test-d.ts`, import.meta.url), 'utf8')]),
  );

/** The errors that the comments of a file specify. */
const getExpectedErrors = (name) =>
  Object.entries(readFiles(name)).flatMap(([file, source]) =>
    source.split('\n').flatMap((text, index) => {
      const [, first, comment] = text.match(/\S \/\/ (\^?)(.*)/) ?? [];
      const message = expect.stringContaining(first ? `: Property '"${comment}` : (comment ?? ''));
      return comment ? [{ file, line: index + 1, message }] : [];
    }),
  );

const IMPORTS = `import { jsonSchema } from 'ai'; import { createRouterFromTools, defineTool, nextTools } from 'toolroute';`;

function createRouterSource(graph) {
  const definitions = Object.entries(graph).map(
    ([name, rules]) => `defineTool({ name: '${name}', inputSchema: jsonSchema({}), ${JSON.stringify(rules).slice(1)})`,
  );
  return `createRouterFromTools([${definitions}])`;
}

describe.each(Object.entries(COMPILERS))('TypeScript %s', (_version, compiler) => {
  it.each(['ai', 'ai-6', 'ai-5'])('accepts valid code and explains each error, with %s', (sdk) => {
    const invalid = ['mistakes', 'rule-option-mistakes', 'tool-set-mistakes'];
    const valid = ['pipeline', 'router', 'rules', 'rule-options', 'tool-set', ...(sdk === 'ai' ? ['sdk-7'] : [])];
    const files = readFiles(...valid, ...invalid);
    const expected = invalid.flatMap(getExpectedErrors);
    expect(expected).toHaveLength(81);
    expect(getTypeErrors(files, { compiler, sdk })).toEqual(expected);
  });

  it('accepts valid policies and explains each error', () => {
    const expected = getExpectedErrors('policy-mistakes');
    expect(expected).toHaveLength(22);
    expect(getTypeErrors(readFiles('policy', 'policy-mistakes'), { compiler })).toEqual(expected);
  });

  it('accepts MCP tools under noUncheckedIndexedAccess, and rejects one that may be undefined', () => {
    const options = { noUncheckedIndexedAccess: true };
    const expected = getExpectedErrors('mcp');
    expect(expected).toHaveLength(2);
    expect(getTypeErrors(readFiles('mcp'), { compiler, options })).toEqual(expected);
  });

  it('checks toolroute/core in an app that has no ai', () => {
    const app = mkdtempSync(join(tmpdir(), 'toolroute-'));
    onTestFinished(() => rmSync(app, { recursive: true }));
    for (const name of ['package.json', 'dist']) {
      cpSync(join(ROOT, name), join(app, 'node_modules/toolroute', name), { recursive: true });
    }
    function compileSource(source) {
      writeFileSync(join(app, 'app.mts'), source);
      // Without skipLibCheck, which would hide an import that is not found.
      const flags = '--noEmit --strict --module nodenext --target es2023 --skipDefaultLibCheck app.mts'.split(' ');
      const tsc = join(ROOT, 'node_modules', compiler, 'bin/tsc');
      return spawnSync(process.execPath, [tsc, ...flags], { cwd: app, encoding: 'utf8' }).stdout;
    }
    expect(
      compileSource(`import { createPolicy } from 'toolroute/core'; createPolicy([{ name: 'a', anytime: true }]);`),
    ).toBe('');
    expect(compileSource(`export * from 'toolroute';`)).toContain("Cannot find module 'ai'");
  });

  it('rejects the same calls as the guard', async () => {
    const graph = {
      plan: { nextAllowed: ['edit', 'test'], entry: true },
      edit: { nextAllowed: ['edit', 'test'] },
      test: { nextAllowed: ['ship', 'edit'] },
      ship: { nextAllowed: [] },
      think: {},
    };
    const paths = [[], ['plan'], ['plan', 'edit'], ['plan', 'test'], ['plan', 'test', 'ship']];
    const pairs = paths.flatMap((path) => Object.keys(graph).map((next) => ({ path, next })));

    const blocked: number[] = [];
    for (const [index, { path, next }] of pairs.entries()) {
      const { tools } = buildRouter(graph).router.createRun();
      for (const name of path) await tools[name].execute({});
      await tools[next].execute({}).catch(() => blocked.push(index));
    }

    const source = [
      IMPORTS,
      `const router = ${createRouterSource(graph)};`,
      ...pairs.map(({ path, next }) => `nextTools(router, ${JSON.stringify(path.at(-1) ?? null)}).${next};`),
    ];
    const rejected = getTypeErrors({ 'pairs.ts': source.join('\n') }, { compiler }).map(({ line }) => line - 3);
    expect(blocked).toHaveLength(13);
    expect(rejected).toEqual(blocked);
  });

  it('starts where the guard does when no tool is an entry', () => {
    const createOrderRules = (...nextAllowed) => ({ nextAllowed });
    const graphs = [
      { starts: ['b'], graph: { a: createOrderRules('c'), b: createOrderRules('a'), c: createOrderRules() } },
      {
        starts: ['a', 'b'],
        graph: {
          a: createOrderRules('a', 'c'),
          b: createOrderRules('c'),
          c: createOrderRules(),
          alone: createOrderRules(),
        },
      },
      {
        starts: ['think', 'b'],
        graph: {
          think: { anytime: true },
          end: createOrderRules(),
          b: createOrderRules('a'),
          a: createOrderRules('b', 'end'),
        },
      },
    ];
    const checks = graphs.map(({ starts, graph }, index) => {
      expect(buildRouter(graph).router.createRun().legalNext().sort()).toEqual(starts.toSorted());
      // `satisfies` fails on a missing or an extra tool, and the last line if there is none.
      return `const router${index} = ${createRouterSource(graph)};
        const first${index} = nextTools(router${index}, null);
        ({ ${starts.map((name) => `${name}: 1`)} }) satisfies Record<keyof typeof first${index}, 1>;
        first${index}.${starts[0]};`;
    });
    expect(getTypeErrors({ 'starts.ts': [IMPORTS, ...checks].join('\n') }, { compiler })).toEqual([]);
  });
});
