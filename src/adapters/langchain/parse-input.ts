import type { ToolCall } from '@langchain/core/messages';
import { Validator } from '@langchain/core/utils/json_schema';
import { interopParseAsync, isInteropZodSchema } from '@langchain/core/utils/types';
import { ToolInvocationError } from 'langchain';

/**
 * Returns the input that a tool's body will get. LangChain parses it only after every middleware, but rules must read defaults
 * and coercions, and a call that can't run must not count. It rejects with the error that the agent shows the model.
 */
export async function parseInput(tool: object | undefined, call: ToolCall): Promise<unknown> {
  const { schema } = Object(tool);
  try {
    if (isInteropZodSchema(schema)) return await interopParseAsync(schema, call.args);
    const { errors } = new Validator(schema ?? {}).validate(call.args);
    if (errors.length) throw new Error(errors.map(({ error }) => error).join(' '));
    return call.args;
  } catch (error) {
    throw new ToolInvocationError(error, call);
  }
}
