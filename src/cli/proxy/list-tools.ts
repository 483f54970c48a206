import type { ListedTool } from '../../adapters/mcp/tools.js';
import { asObjects, type Fields } from '../../history/input.js';
import type { Message } from './json-rpc.js';

/**
 * A server's tools by name, from all of its pages.
 *
 * @param meta A call's `_meta`, in which a new client sends its protocol version with every request.
 */
export async function listTools(
  request: (params: Fields) => Promise<Message>,
  meta: unknown,
): Promise<Map<string, ListedTool>> {
  const { progressToken, ..._meta } = Object(meta);
  const tools = new Map<string, ListedTool>();
  const cursors = new Set<unknown>();
  for (let cursor: unknown; !cursors.has(cursor);) {
    cursors.add(cursor);
    const { result, error } = await request({ _meta, cursor });
    if (!result) throw new Error(error?.message);
    for (const tool of asObjects(result.tools, 'tools')) tools.set(`${tool.name}`, tool);
    cursor = result.nextCursor ?? undefined;
  }
  return tools;
}
