// Finds positions in the visitor's code by its syntax tree, so that comments and strings never match.
import { typescriptLanguage } from '@codemirror/lang-javascript';

type SyntaxNode = ReturnType<typeof typescriptLanguage.parser.parse>['topNode'];

/** A property or a string literal, with the keys and indexes that lead to it. */
interface PathNode {
  readonly node: SyntaxNode;
  readonly path: string[];
}

function findNodes(code: string, type: string): SyntaxNode[] {
  const nodes: SyntaxNode[] = [];
  typescriptLanguage.parser
    .parse(code)
    .iterate({ enter: ({ name, node }) => void (name === type && nodes.push(node)) });
  return nodes;
}

/** The source of `node`, without the quotes of a string. */
const readText = (code: string, node: SyntaxNode | null): string =>
  node ? code.slice(node.from, node.to).replace(/^(['"])(.*)\1$/s, '$2') : '';

function findStrictModeLiteral(code: string): SyntaxNode | undefined {
  const literals = findNodes(code, 'BooleanLiteral');
  return literals.findLast(
    ({ parent }) => parent?.name === 'Property' && readText(code, parent.firstChild) === 'strictMode',
  );
}

/** Returns `undefined` unless the code sets `strictMode` to a literal. */
export function getStrictMode(code: string): boolean | undefined {
  const literal = findStrictModeLiteral(code);
  return literal && readText(code, literal) === 'true';
}

export function setStrictMode(code: string, value: boolean): string {
  const literal = findStrictModeLiteral(code);
  return literal ? `${code.slice(0, literal.from)}${value}${code.slice(literal.to)}` : code;
}

function listPathNodes(code: string, node: SyntaxNode | null, path: string[] = []): PathNode[] {
  if (node?.name === 'String') return [{ node, path: [...path, readText(code, node)] }];
  if (node?.name !== 'ObjectExpression' && node?.name !== 'ArrayExpression') return [];
  return node.getChildren(node.name === 'ArrayExpression' ? 'Expression' : 'Property').flatMap((child, index) => {
    const isProperty = child.name === 'Property';
    const childPath = [...path, isProperty ? readText(code, child.firstChild) : `${index}`];
    return [{ node: child, path: childPath }, ...listPathNodes(code, isProperty ? child.lastChild : child, childPath)];
  });
}

/** Returns the node that names the subject of an error, which is a tool or `calls`, and the literal that defines it. */
function findSubject(code: string, target: string | undefined): [name: SyntaxNode, literal: SyntaxNode | null] | [] {
  if (target === undefined) {
    const name = findNodes(code, 'VariableDefinition').find((node) => readText(code, node) === 'calls');
    return name ? [name, name.parent?.getChild('ArrayExpression') ?? null] : [];
  }
  // A target is `tool` or `tool.case`.
  const isTool = (node: SyntaxNode | null): boolean => `${target}.`.startsWith(`${readText(code, node)}.`);
  const properties = findNodes(code, 'Property');
  const name = properties.find(
    ({ firstChild, lastChild }) => readText(code, firstChild) === 'name' && isTool(lastChild),
  );
  if (name) return [name, name.parent];
  // In `createRouterFromToolSet`, the key of a tool's rules is its name.
  const key = properties.findLast(
    ({ firstChild, lastChild }) => isTool(firstChild) && lastChild?.name === 'ObjectExpression',
  );
  return key ? [key, key.lastChild] : [];
}

/**
 * Returns the line of the rule that a validation error is about: the node whose path shares the most words with
 * `message`. If several tie, it is the node that contains them all.
 */
export function findErrorLine(code: string, message: string): number | undefined {
  const [, target, description] =
    /^(?:Tool '(.*?)'|calls)(.*?)(?:: expected| Known: | Did you mean | of tool '|$)/s.exec(message) ?? [];
  if (description === undefined) return undefined;
  const [name, literal = null] = findSubject(code, target);
  if (!name) return undefined;

  const quoted = Array.from(description.matchAll(/'(?:input\.)?([^']+)'/g), ([, text]) => text);
  const words = [...description.split(/\W+/), ...(target?.split('.').slice(1) ?? [])];
  const getWeight = (segment: string | undefined): number =>
    quoted.includes(segment) ? 2 : Number(words.includes(`${segment}`));
  const matches = listPathNodes(code, literal).filter(({ path }) => getWeight(path.at(-1)));
  const byScore = Map.groupBy(matches, ({ path }) => path.reduce((score, segment) => score + getWeight(segment), 0));
  const best = byScore.get(Math.max(...byScore.keys())) ?? [];

  let node = best[0]?.node ?? name;
  while (node.parent && best.some((match) => match.node.to > node.to)) node = node.parent;
  return code.slice(0, (node.from === literal?.from ? name : node).from).split('\n').length;
}
