import type { VNode } from 'preact';
import type { CallResult, GraphEdge, GraphLayout, GraphNode } from '../protocol.ts';
import { getColorClass } from './log.tsx';

interface Props {
  readonly graph: GraphLayout;
  readonly position: string | undefined;
  readonly legalTools: string[];
  /** The calls of the last action, whose violations are highlighted. */
  readonly lastCalls: CallResult[];
}

function Node({ node, classes }: { node: GraphNode; classes: string }): VNode {
  const { name, lines, x, y, width, height } = node;
  return (
    <g class={`node ${classes}`} transform={`translate(${x} ${y})`}>
      <rect width={width} height={height} rx={8} />
      <text class="name" x={width / 2} y={18}>
        {name}
      </text>
      {lines.map((line, index) => (
        <text x={12} y={37 + index * 15}>
          {line}
        </text>
      ))}
    </g>
  );
}

export function Graph({ graph: { left, width, height, nodes, edges }, position, legalTools, lastCalls }: Props): VNode {
  function getNodeClasses({ name }: GraphNode): string {
    const colorClasses = lastCalls.filter(({ tool }) => tool === name).map(getColorClass);
    const highlight = colorClasses.findLast((colorClass) => colorClass !== 'legal' && colorClass !== 'plain');
    return `${highlight ?? (legalTools.includes(name) ? 'legal' : 'plain')}${name === position ? ' current' : ''}`;
  }

  function renderEdge({ from, to, path, isPrerequisite }: GraphEdge): VNode {
    const kind = isPrerequisite ? 'prerequisite' : from === position && legalTools.includes(to) ? 'legal' : '';
    return <path class={`edge ${kind}`} d={path} />;
  }

  const edgeLabels = edges.map(({ from, to, isPrerequisite }) => `${from} ${isPrerequisite ? 'before' : 'to'} ${to}`);
  return (
    <svg
      id="graph"
      role="img"
      aria-label={`The tools. ${edgeLabels.join(', ')}`}
      style={{ '--width': `${width}px`, '--height': `${height}px` }}
      viewBox={`${left} -2 ${width} ${height + 4}`}
    >
      {['arrow', 'arrow-legal'].map((id) => (
        <marker id={id} viewBox="0 0 8 8" refX={7} refY={4} markerWidth={5} markerHeight={5} orient="auto">
          <path d="M0 0 8 4 0 8z" />
        </marker>
      ))}
      {edges.map(renderEdge)}
      {nodes.map((node) => (
        <Node node={node} classes={getNodeClasses(node)} />
      ))}
    </svg>
  );
}
