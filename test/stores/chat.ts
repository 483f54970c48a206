import { randomUUID } from 'node:crypto';
import { createUserMessage } from '../support/sdk.js';

/** Where requests are served, and the store behind it. */
export interface Host {
  /** Has `serve` handle the request. */
  request(request: any, effect: (tool: string) => Promise<unknown>): Promise<any>;
  /** Kills the server, with no cleanup, and starts it again. */
  kill(): Promise<void>;
  /** Drops what the host holds in memory between two requests, if it holds anything. */
  evict?(id: string): Promise<void>;
  /** The store itself. */
  store: { load(id: string): Promise<any>; save(id: string, snapshot: any, revision: number): Promise<boolean> };
  /** Whether a call that was running when the host restarted is in doubt at once. */
  expiresLeasesOnRestart?: boolean;
  /** Puts a value that is no run under the id's key. */
  writeDamagedRow(id: string): Promise<unknown>;
  /** What is under the id's key, as it is. */
  readRawRow(id: string): Promise<unknown>;
  deleteRow(id: string): Promise<unknown>;
}

/** A new conversation on a host. `ran` has the bodies that started, in every request. */
export function openChat(host: Host, tools, defaults = {}) {
  const id = randomUUID();
  const ran: string[] = [];

  const send = (script, { body, ...more }: any = {}) =>
    host.request({ id, tools, script, messages: [createUserMessage('hello')], ...defaults, ...more }, async (tool) => {
      ran.push(tool);
      await body?.(tool);
    });

  return {
    id,
    ran,
    send,
    count: (tool) => ran.filter((name) => name === tool).length,
    /** Sends a request after the last has ended and the host has evicted it. */
    async turn(script, more?) {
      const reply = await send(script, more);
      await host.evict?.(id);
      return reply;
    },
    /** Resolves once the request is inside the body of `tool`, where it stays until `finish`. */
    async suspendInTool(tool, script, more?) {
      const [entered, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
      const body = (name) => {
        if (name !== tool) return;
        entered.resolve();
        return released.promise;
      };
      const reply = send(script, { ...more, body });
      await Promise.race([entered.promise, reply.then(() => Promise.reject(new Error(`${tool} never ran.`)))]);
      return {
        finish() {
          released.resolve();
          return reply;
        },
      };
    },
  };
}

export const lookup = (orderId = 'A') => ({ tool: 'lookup', input: { orderId } });
export const refund = (orderId = 'A') => ({ tool: 'refund', input: { orderId } });

export const createCallMessage = (toolName, toolCallId, input = {}) => ({
  role: 'assistant',
  content: [{ type: 'tool-call', toolName, toolCallId, input }],
});

export const createResultMessage = (toolName, toolCallId, value: unknown = 'ok') => ({
  role: 'tool',
  content: [{ type: 'tool-result', toolName, toolCallId, output: { type: 'json', value } }],
});

/** The history with the user's answer to each approval that it asks for. */
export function answerApprovals(history, approved = true) {
  const requests = history.at(-1).content.filter(({ type }) => type === 'tool-approval-request');
  const content = requests.map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved }));
  return [...history, { role: 'tool', content }];
}

/** A snapshot's count of a tool's calls, by outcome. */
export const getOutcomeCounts = (snapshot, tool) =>
  Object.fromEntries(
    snapshot.tallies.filter(([key]) => key === `["${tool}"]`).map(([, status, total]) => [status, total]),
  );
