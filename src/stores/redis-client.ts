import { throwError } from '../support/errors.js';
import { redactClientError } from './client-errors.js';

interface NodeRedis {
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
}

interface IoRedis {
  defineCommand: unknown;
  eval(script: string, keyCount: number, ...keysAndArgs: string[]): Promise<unknown>;
}

interface UpstashRedis {
  createScript: unknown;
  eval(script: string, keys: string[], args: string[]): Promise<unknown>;
}

/** A client from `redis`, `ioredis` or `@upstash/redis`. */
export type RedisClient = NodeRedis | IoRedis | UpstashRedis;

/** Without this first line, Upstash locks the whole database while a script runs. */
const KEY_LOCKING_SHEBANG = '#!lua flags=allow-key-locking\n';

/** Upstash clients that reach a stock Redis through a proxy, as in local development. It refuses the flag. */
const clientsWithoutKeyLocking = new WeakSet<UpstashRedis>();

/**
 * Runs a Lua script, and resolves to its reply as text. A script starts a reply that may be JSON with '=', which keeps
 * Upstash's client from parsing it. Errors hold nothing that was sent or received.
 */
export async function runScript(client: RedisClient, script: string, keys: string[], args: string[]): Promise<string> {
  // No cause: ioredis attaches the command to its error.
  const reply = await sendEval(client, script, keys, args).catch((error) =>
    throwError(`Redis: ${redactClientError(error)}`),
  );
  // An Upstash client whose signal has aborted resolves to null, which must not be read as an absent key.
  return `${reply ?? throwError('Redis gave no reply.')}`;
}

async function sendEval(client: RedisClient, script: string, keys: string[], args: string[]): Promise<unknown> {
  if ('defineCommand' in client) return client.eval(script, keys.length, ...keys, ...args);
  if (!('createScript' in client)) return client.eval(script, { keys, arguments: args });
  if (!clientsWithoutKeyLocking.has(client)) {
    try {
      return await client.eval(KEY_LOCKING_SHEBANG + script, keys, args);
    } catch (error) {
      // The messages of Redis 7 and 6.
      if (!/script shebang|Error compiling script/.test(redactClientError(error))) throw error;
      clientsWithoutKeyLocking.add(client);
    }
  }
  return client.eval(script, keys, args);
}
