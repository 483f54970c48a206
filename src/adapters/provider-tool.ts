import type { Tool } from '../rules/rule.js';
import { throwError } from '../support/errors.js';

/** Throws if a tool that the guard does not run has a shared rule, since nothing can be reserved before it runs. */
export function validateProviderTool(tool: Tool | undefined): void {
  const rule = tool?.rules.find(({ shared }) => shared);
  if (!tool || !rule) return;
  const problem = `runs outside the guard, which can't reserve for its shared rule '${rule.id}'`;
  throwError(`Tool '${tool.name}' ${problem}. Remove its \`once\` and \`per\`.`);
}
