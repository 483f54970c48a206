import type { Tool } from '../rules/rule.js';

/** One phrase for each rule of a tool, except its `nextAllowed`. */
export const describeRules = ({ name, definition: { entry, nextWhen }, rules }: Tool): string[] => [
  ...(entry ? ['entry'] : []),
  ...rules.flatMap(({ text, target }) => (text ? (target === name ? text : `as '${target}', ${text}`) : [])),
  ...(nextWhen ? ['next depends on the result'] : []),
];
