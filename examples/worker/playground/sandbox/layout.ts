import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from '@dagrejs/dagre';
import { getEdges, getNodeLabels, getUserEdges } from '../../../../src/graph/diagram.ts';
import type { CompiledPolicy } from '../../../../src/policy/compile.ts';
import { START_LABEL } from '../../../../src/reporting/violation.ts';
import type { GraphLayout, GraphNode } from '../protocol.ts';

const GAP = 28;

const wrapNote = (note: string): string[] =>
  (note.match(/\S.{0,27}(?= |$)|\S{1,28}/g) ?? []).map((line, index) => `${index ? ' ' : '•'} ${line}`);

/** An SVG path from the first of `points` to the last, with the others as control points. */
const createCurvePath = (points: Point[]): string =>
  points
    .map(({ x, y }, index) => {
      const next = points[index + 1];
      if (!index || !next) return `${index ? 'L' : 'M'}${x} ${y}`;
      return `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
    })
    .join('');

const createLoopPath = ({ x, y, height }: GraphNode): string => `M${x} ${y + height / 2 - 9}c-30 -14 -30 32 0 18`;

/** Returns a node at the origin, sized for the fonts in style.css. */
function createNode(name: string, notes: string[]): GraphNode {
  const lines = notes.flatMap(wrapNote);
  const width = 24 + Math.max(72, name.length * 8.5, ...lines.map((line) => line.length * 6.7));
  return { name, lines, x: 0, y: 0, width, height: lines.length ? 38 + lines.length * 15 : 36 };
}

const getRowWidth = (row: GraphNode[]): number => row.reduce((sum, { width }) => sum + width + GAP, GAP);

/** Fills rows that are `minWidth` wide, or wider if that keeps the block about square. */
function packRows(nodes: GraphNode[], minWidth: number): GraphNode[][] {
  const area = nodes.reduce((sum, { width, height }) => sum + (width + GAP) * (height + GAP), 0);
  const rows: GraphNode[][] = [];
  for (const node of nodes) {
    const row = rows.at(-1);
    if (row && getRowWidth([...row, node]) <= Math.max(minWidth, Math.sqrt(area))) row.push(node);
    else rows.push([node]);
  }
  return rows;
}

/** Positions each tool below its predecessors, and the tools with no edges in rows at the bottom. */
export function layoutGraph(policy: CompiledPolicy): GraphLayout {
  const edges = [...getEdges(policy), ...getUserEdges(policy)].map(({ from, to, condition }) => ({
    from: from ?? START_LABEL,
    to,
    isPrerequisite: !!condition,
  }));
  // 'anytime' says nothing in a policy with no order.
  const isShown = (label: string): boolean => label !== 'anytime' || policy.graph.next.size > 0;
  const nodes = new Map(
    [...policy.tools].map(([name, tool]) => [
      name,
      createNode(name, getNodeLabels(tool, policy.defaultMode).filter(isShown)),
    ]),
  );
  for (const { from } of edges) if (!nodes.has(from)) nodes.set(from, createNode(from, []));
  const getNode = (name: string): GraphNode => nodes.get(name) as GraphNode;

  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ ranksep: GAP + 4, nodesep: GAP, edgesep: 20, marginx: GAP });
  // In declaration order, so that in a cycle the edge to an earlier tool is the one that points up.
  for (const name of nodes.keys()) {
    for (const { from, to } of edges.filter(({ from, to }) => to === name && from !== to)) {
      graph
        .setNode(from, { ...getNode(from) })
        .setNode(to, { ...getNode(to) })
        .setEdge(from, to, {});
    }
  }
  if (graph.nodeCount()) layout(graph);
  const { width: graphWidth = 0, height: graphHeight = -GAP } = graph.graph();
  for (const name of graph.nodes()) {
    const { x = 0, y = 0, width, height } = graph.node(name);
    Object.assign(getNode(name), { x: x - width / 2, y: y - height / 2 });
  }

  const rows = packRows(
    [...nodes.values()].filter(({ name }) => !graph.hasNode(name)),
    Math.max(graphWidth, 300),
  );
  let height = graphHeight;
  for (const row of rows) {
    const left = (graphWidth - getRowWidth(row)) / 2;
    for (const [index, node] of row.entries())
      Object.assign(node, { x: left + getRowWidth(row.slice(0, index)), y: height + GAP });
    height += GAP + Math.max(...row.map((node) => node.height));
  }

  const width = Math.max(graphWidth, ...rows.map(getRowWidth));
  return {
    left: (graphWidth - width) / 2,
    width,
    height,
    nodes: [...nodes.values()],
    edges: edges.map((edge) => ({
      ...edge,
      path:
        edge.from === edge.to
          ? createLoopPath(getNode(edge.to))
          : createCurvePath(graph.edge(edge.from, edge.to).points ?? []),
    })),
  };
}
