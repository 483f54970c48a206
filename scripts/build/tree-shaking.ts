// `sideEffects: false` lets an app's bundler drop unused files, but a chunk merges many source files into one.
// These transforms restate that declaration inside each output file.
import { parse } from 'acorn';

/** Initializers that every bundler already knows to have no side effects. */
const PURE_NODE_TYPES = new Set(['ArrowFunctionExpression', 'FunctionExpression', 'ClassExpression', 'Literal']);

/** Marks the other top-level initializers, such as calls and object spreads, as removable when they are unused. */
export function annotatePureInitializers(code: string): string {
  return parse(code, { ecmaVersion: 'latest', sourceType: 'module' })
    .body.flatMap((statement) => (statement.type === 'VariableDeclaration' ? statement.declarations : []))
    .flatMap(({ init }) => (init && !PURE_NODE_TYPES.has(init.type) ? init : []))
    .reduceRight(
      (output, { start, end }) =>
        `${output.slice(0, start)}/* @__PURE__ */ (() => (${output.slice(start, end)}))()${output.slice(end)}`,
      code,
    );
}

/**
 * Removes the imports that esbuild adds only for a chunk's side effects, which make bundlers print warnings.
 * tsup's `treeshake` option also removes them, but it rewrites `with { type: 'json' }` to the invalid `assert`.
 */
export const removeBareChunkImports = (code: string): string => code.replace(/^import "\.\/chunk-\w+\.js";\n/gm, '');
