import { throwError } from '../support/errors.js';
import type { Graph, Position } from './graph.js';
import { type CallView, createParallelFailure, type RuleBuildContext, type RuleKind } from './rule.js';

export const order: RuleKind = {
  fields: { 'nextAllowed?': ['string'], 'entry?': 'boolean', 'anytime?': 'boolean', 'nextWhen?': 'function' },

  build(context) {
    validateOrder(context);
    const { target, graph, targets, addRule } = context;
    const successors = graph.next.get(target.name);
    if (!successors) return;

    /** Whether `call` may follow `other`, whatever the result of `other`. */
    function canFollow(call: CallView, other: CallView): boolean {
      const allowed = graph.next.get(other.tool);
      if (!allowed || other.branch !== call.branch || (other.step === call.step && other.index > call.index))
        return true;
      return allowed.has(target.name) && !targets.get(other.tool)?.definition.nextWhen;
    }

    addRule(
      'order',
      {},
      {
        evaluate(call, { position, pendingCalls }) {
          if (!isAllowedAt(graph, position, target.name)) return { reason: 'order', advice: '' };
          const conflict = pendingCalls.find((other) => !canFollow(call, other));
          return conflict && createParallelFailure(conflict);
        },
        waitsFor(_call, earlier) {
          const others = graph.next.get(earlier.tool) ?? successors;
          return others !== successors && (others.size !== successors.size || !others.isSubsetOf(successors));
        },
      },
    );
  },
};

function validateOrder({ definition, path, graph, targets }: RuleBuildContext): void {
  const { nextAllowed, anytime, entry, nextWhen } = definition;
  if (anytime === !!nextAllowed) throwError(`${path} needs either nextAllowed or \`anytime: true\`.`);
  if (!nextAllowed && (entry || nextWhen)) throwError(`${path} is anytime, so it takes no entry or nextWhen.`);
  for (const name of nextAllowed ?? []) {
    if (graph.next.has(name)) continue;
    if (!graph.anytime.includes(name)) throwError(`${path} references unknown tool '${name}' in nextAllowed.`);
    // The default would make it legal everywhere, which its listing suggests was not meant.
    if (!targets.get(name)?.definition.anytime) {
      throwError(`${path} lists '${name}' in nextAllowed, so '${name}' needs either nextAllowed or \`anytime: true\`.`);
    }
  }
}

function isAllowedAt(graph: Graph, { prev, next, reopened }: Position, name: string): boolean {
  const successors = graph.next.get(prev as string);
  if ((!successors || (reopened && graph.reopen)) && graph.entries.has(name)) return true;
  return !!successors?.has(name) && (!next || next.includes(name));
}
