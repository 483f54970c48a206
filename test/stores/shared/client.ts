import { randomUUID } from 'node:crypto';

/** Servers that share one database. Requests go to them in turn. */
export interface SharedHost {
  /** Has `runCommand` handle the request. It resolves to `undefined` if the server is killed first. */
  request(request: object, onNotify: (event: any) => unknown): Promise<any>;
  /** Kills every server with SIGKILL, and starts them again. */
  kill(): Promise<void>;
  /** Crashes the database, and starts it again. An embedded database restarts with its servers. */
  restartStore(): Promise<void>;
}

export const createRefundCalls = (orderId, amount, fields = {}) => [
  { tool: 'lookup', input: { orderId } },
  { tool: 'refund', input: { orderId, amount, ...fields } },
];

/** The test's side of app.ts. `effects` has what the tools' bodies did, as a payment provider would record it. */
export function createClient(host: SharedHost) {
  const effects: any[] = [];

  async function sendCommand(command, fields, onNotify: (event) => unknown = () => {}) {
    const reply = await host.request({ command, ...fields }, async (event) => {
      if (event.type === 'effect') effects.push(event);
      await onNotify(event);
    });
    if (reply?.error) throw new Error(reply.error);
    return reply;
  }

  const runConversation = (fields, onNotify?) =>
    sendCommand('runConversation', { id: randomUUID(), ...fields }, onNotify);

  /** The calls in doubt, from every page, of the runs whose id starts with `idPrefix`. */
  async function listInDoubt(idPrefix: string, fields = {}) {
    const calls: any[] = [];
    let cursor;
    do {
      const page = await sendCommand('listInDoubt', { limit: 7, cursor, ...fields });
      calls.push(...page.calls);
      cursor = page.cursor;
    } while (cursor);
    return calls.filter(({ runId }) => runId.startsWith(idPrefix));
  }

  /** Resolves a call as a person would, by asking the provider whether it has a payment. */
  const resolve = (id, call, isPaid: boolean) =>
    sendCommand('resolve', { id, call, outcome: isPaid ? 'succeeded' : 'failed' });

  /** Looks an order up and refunds it, and gives the refund's outcome. */
  const refund = async (orderId, amount, customer, fields = {}) =>
    (await runConversation({ keys: { customer }, calls: createRefundCalls(orderId, amount), ...fields })).outcomes[1];

  return { effects, sendCommand, runConversation, listInDoubt, resolve, refund };
}
