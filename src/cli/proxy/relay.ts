// Relays lines between one client and one server, and evaluates each tool call before the server gets it.

import { readToolResult } from '../../adapters/mcp/tools.js';
import type { Fields } from '../../history/input.js';
import { NO_EFFECT } from '../../history/results.js';
import type { HostCall } from '../../runtime/call.js';
import type { HostRun } from '../../runtime/host-run.js';
import { MAX_RECORD_MIB } from '../logs/limits.js';
import {
  addIdempotencyKey,
  ERROR_CODES,
  formatError,
  formatMessage,
  formatRefusal,
  type Id,
  type Message,
  parseEnvelope,
  parseLine,
} from './json-rpc.js';
import type { OversizeLine } from './read-lines.js';
import { ToolCatalog } from './tool-catalog.js';

export interface RelayOutputs {
  sendToClient(line: string): void;
  sendToServer(line: string): void;
  log(line: string): void;
}

/** A request that has no response yet. */
interface PendingRequest {
  /** Whether it is a tool call, or one waits for it. */
  readonly isCall?: boolean;
  /** Set once a call of the policy has been sent to the server. */
  call?: HostCall;
  outputSchema?: unknown;
  /** Receives a response that is not for the client. */
  readonly onResponse?: (response: Message) => void;
}

/** How long a response may still arrive after the server exits or writes an invalid line, which may be only a log line. */
export const GRACE_MS = 1000;

const OVERSIZE_ERROR = `The message is over the limit of ${MAX_RECORD_MIB} MiB.`;

export class Relay {
  #run: HostRun;
  readonly #openRun: () => HostRun;
  readonly #outputs: RelayOutputs;
  readonly #catalog: ToolCatalog;
  readonly #pendingRequests = new Map<Id, PendingRequest>();
  /** The calls that are being admitted, and the results that are being saved. */
  readonly #tasks = new Set<Promise<unknown>>();
  /** The calls of the policy that have not been refused or saved yet. */
  readonly #activeCalls = new Set<HostCall>();
  /** Keeps calls in the client's order while the tools are listed and the run is loaded. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(openRun: () => HostRun, outputs: RelayOutputs) {
    this.#run = openRun();
    this.#openRun = openRun;
    this.#outputs = outputs;
    this.#catalog = new ToolCatalog(this.#run.policy, (params) => this.#request('tools/list', params), outputs.log);
  }

  handleClientLine(line: string): void {
    const messages = parseLine(line);
    if (messages) this.#handleClientMessages(messages, line);
    // The server's parser might read a call in it.
    else this.#outputs.sendToClient(formatError(undefined, ERROR_CODES.parse, 'The line is not JSON-RPC.'));
  }

  handleServerLine(line: string): void {
    const messages = parseLine(line);
    if (messages) this.#handleServerMessages(messages, line);
    else this.#handleInvalidLine(line);
  }

  /** Sends an error to whichever side waits for a response because of a line that was too large to relay. */
  handleOversizeLine(sender: 'client' | 'server', line: OversizeLine): void {
    const { id, method } = parseEnvelope(line);
    const { sendToClient, sendToServer, log } = this.#outputs;
    log(`${OVERSIZE_ERROR} It came from the ${sender}.`);
    if (sender === 'server' && !method) {
      this.failRequests(
        OVERSIZE_ERROR,
        [...this.#pendingRequests].filter(([other]) => (id ?? other) === other),
      );
    } else if (id !== undefined || sender === 'client') {
      const isForServer = sender === 'server' || (!method && id !== undefined);
      (isForServer ? sendToServer : sendToClient)(formatError(id, ERROR_CODES.invalidRequest, OVERSIZE_ERROR));
    }
  }

  /** Resolves once each call so far has been sent or refused, and each result so far has been saved and relayed. */
  async flush(): Promise<void> {
    while (this.#tasks.size) await Promise.all(this.#tasks);
    await this.#run.flush();
  }

  /** Sends an error for each of `requests`, by default all that are pending. A later response from the server is dropped. */
  failRequests(reason: string, requests: Iterable<[Id, PendingRequest]> = this.#pendingRequests): void {
    for (const [id, request] of [...requests]) {
      if (this.#pendingRequests.get(id) !== request) continue;
      this.#cancelRequest(id);
      this.#pendingRequests.set(id, { onResponse() {} });
      const text = `${reason} The request may or may not have taken effect.`;
      if (request.onResponse) request.onResponse({ error: { message: reason } });
      else this.#outputs.sendToClient(formatError(id, ERROR_CODES.internal, text));
    }
  }

  #handleClientMessages(messages: Message[], line: string): void {
    const call = messages.find(({ method }) => method === 'tools/call');
    const isInvalid = call && (messages.length > 1 || call.id == null || typeof call.params?.name !== 'string');
    const requests = messages.filter(({ id, method }) => method && id != null) as (Message & { id: Id })[];
    if (isInvalid || requests.some(({ id }) => this.#pendingRequests.has(id))) {
      const reason = 'A request needs an id that is not in use, and a tool call a name and a line of its own.';
      for (const { id } of requests.length ? requests : messages)
        this.#outputs.sendToClient(formatError(id, ERROR_CODES.invalidRequest, reason));
      return;
    }

    for (const { id } of requests) this.#pendingRequests.set(id, { isCall: !!call });
    for (const { method, params } of messages) {
      if (method === 'notifications/cancelled') this.#cancelRequest(params?.requestId as Id);
    }
    if (call) this.#track(this.#admitCall(call.id as Id, call.params as Fields, line));
    else this.#outputs.sendToServer(line);
  }

  #handleServerMessages(messages: Message[], line: string): void {
    for (const message of messages) this.#catalog.observe(message);
    const requests = messages.map((message) => this.#takeRequest(message));
    if (requests.every((request) => request?.onResponse)) return;
    const writes = requests.flatMap((request, index) => {
      const { result, error } = messages[index] as Message;
      const call = request?.call;
      if (!call) return [];
      return this.#settleCall(
        call,
        result ? call.endAs(readToolResult(result, request.outputSchema)) : call.fail(error),
      );
    });
    // The client may exit as soon as it has a result, so that is saved first.
    if (writes.length) this.#track(Promise.all(writes).then(() => this.#outputs.sendToClient(line)));
    else this.#outputs.sendToClient(line);
  }

  /** Removes and returns the request that `message` responds to. */
  #takeRequest(message: Message): PendingRequest | undefined {
    if (message.method !== undefined) return undefined;
    const request = this.#pendingRequests.get(message.id as Id);
    this.#pendingRequests.delete(message.id as Id);
    request?.onResponse?.(message);
    return request;
  }

  async #admitCall(id: Id, { name, arguments: input = {}, _meta }: Fields, line: string): Promise<void> {
    const request = this.#pendingRequests.get(id) as PendingRequest;
    const isPending = (): boolean => this.#pendingRequests.get(id) === request;
    let call: HostCall | undefined;
    const added = this.#queue.then(async () => {
      if (!isPending()) return;
      request.outputSchema = (await this.#catalog.getTool(name as string, _meta))?.outputSchema;
      const tool = this.#run.policy.tools.get(name as string);
      if (tool) await this.#refreshRun();
      if (!tool || !isPending()) return;
      call = this.#run.createStep().addCall(tool, input, undefined);
      this.#activeCalls.add(call);
    });
    this.#queue = added.catch(() => {});
    try {
      await added;
      await call?.start();
      if (!isPending()) return await (call && this.#settleCall(call, call.endAs(NO_EFFECT)));
      request.call = call;
      this.#outputs.sendToServer(call?.idempotencyKey ? addIdempotencyKey(line, call.idempotencyKey) : line);
    } catch (error) {
      if (call) this.#activeCalls.delete(call);
      if (!isPending()) return;
      this.#pendingRequests.delete(id);
      this.#outputs.sendToClient(formatRefusal(id, (error as Error).message));
    }
  }

  /** Loads a stored run for each call, since another process may have resolved a call in it, or deleted it. */
  async #refreshRun(): Promise<void> {
    // Calls that overlap share a run, so that one can wait for another.
    if (this.#activeCalls.size) await this.#run.reload();
    else {
      await this.#run.flush();
      this.#run = this.#openRun();
    }
    await this.#run.ensureLoaded();
  }

  #settleCall(call: HostCall, write: Promise<void>): Promise<void> {
    return this.#track(write.finally(() => this.#activeCalls.delete(call)));
  }

  #track(task: Promise<void>): Promise<void> {
    const tracked = task.finally(() => this.#tasks.delete(tracked));
    this.#tasks.add(tracked);
    return tracked;
  }

  #request(method: string, params: Fields): Promise<Message> {
    const id = `toolroute-${crypto.randomUUID()}`;
    return new Promise((onResponse) => {
      this.#pendingRequests.set(id, { isCall: true, onResponse });
      this.#outputs.sendToServer(formatMessage({ id, method, params }));
    });
  }

  #handleInvalidLine(line: string): void {
    const reason = 'The server wrote a line that is not JSON-RPC to its standard output.';
    this.#outputs.log(`${reason} It began: ${line.slice(0, 200)}`);
    // A server may print a banner long before it is ready to respond.
    const affected = [...this.#pendingRequests].filter(([, { isCall }]) => isCall || line.trimStart().startsWith('{'));
    if (affected.length) setTimeout(() => this.failRequests(reason, affected), GRACE_MS);
  }

  /** Stops waiting for a response. A call that the server has received is then in doubt. */
  #cancelRequest(id: Id): void {
    const call = this.#pendingRequests.get(id)?.call;
    if (call) this.#settleCall(call, call.endAs({ kind: 'aborted' }));
    this.#pendingRequests.delete(id);
  }
}
