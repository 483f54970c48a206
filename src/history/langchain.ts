import { asObjects, type Fields, isFields, isPresent } from './input.js';

const ROLES = new Map([
  ['human', 'user'],
  ['ai', 'assistant'],
  ['tool', 'tool'],
  ['function', 'function'],
  ['system', 'system'],
]);

/** What LangChain's tool nodes add to an error. Older ones set no `status`. */
const ERROR_SUFFIX = /\n Please fix (your mistakes|the error and try again)\.$/;

/**
 * A LangChain message as a chat message, or `undefined` if the item is not one. It may be the object itself, its JSON
 * (`{ lc, id, kwargs }`), its stored form (`{ type, data }`) or a Python `model_dump()`.
 */
export function fromLangChain(item: Fields): Fields | undefined {
  const name = item.lc && Array.isArray(item.id) ? item.id.at(-1) : item.type;
  const role = ROLES.get(`${name}`.replace(/Message(Chunk)?$/, '').toLowerCase());
  const fields = item.kwargs ?? item.data ?? item;
  if (!role || !isFields(fields) || !('content' in fields)) return undefined;

  // The other fields are kept, so that a call in one of them is noticed.
  const { lc_kwargs: _copy, response_metadata: _metadata, invalid_tool_calls, ...retained } = fields;
  const { content, additional_kwargs: raw } = fields;
  if (role === 'assistant') {
    const invalid = asObjects(invalid_tool_calls, 'invalid_tool_calls').filter(({ name }) => name);
    const tool_calls = [...asObjects(fields.tool_calls, 'tool_calls'), ...invalid];
    // Without parsed calls, the provider's own may still be there.
    return isPresent(tool_calls)
      ? { ...retained, role, tool_calls }
      : { ...retained, additional_kwargs: undefined, ...(isFields(raw) && raw), role, content };
  }
  const status = typeof content === 'string' && ERROR_SUFFIX.test(content) ? 'error' : fields.status;
  const summary = isFields(raw) && raw.lc_source === 'summarization';
  return { ...retained, role, status, summary };
}
