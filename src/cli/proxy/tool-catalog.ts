import { findMismatches, findMissingFields, type ListedTool } from '../../adapters/mcp/tools.js';
import type { Fields } from '../../history/input.js';
import type { CompiledPolicy } from '../../policy/compile.js';
import { getErrorDetail } from '../../support/errors.js';
import type { Message } from './json-rpc.js';
import { listTools } from './list-tools.js';

/** The same for names that differ only in case, punctuation or the order of their letters. */
const normalizeName = (name: string): string => [...name.toLowerCase().replace(/[^a-z\d]/g, '')].sort().join('');

/** The server's tools, checked against the policy's rules. */
export class ToolCatalog {
  /** Whether the server has declared that its list of tools never changes. */
  #isStatic = false;
  #tools: ReadonlyMap<string, ListedTool> | undefined;
  readonly #loggedLines = new Set<string>();
  readonly #policy: CompiledPolicy;
  readonly #requestPage: (params: Fields) => Promise<Message>;
  readonly #log: (line: string) => void;

  constructor(policy: CompiledPolicy, requestPage: (params: Fields) => Promise<Message>, log: (line: string) => void) {
    this.#policy = policy;
    this.#requestPage = requestPage;
    this.#log = log;
  }

  /** Reads the server's capabilities and its `list_changed` notifications. */
  observe({ method, result }: Message): void {
    if (method === 'notifications/tools/list_changed') this.#tools = undefined;
    const capability = Object(result?.capabilities).tools;
    if (capability) this.#isStatic = !capability.listChanged;
  }

  /** Resolves to the server's definition of a tool. If some rule can block, it rejects while the rules don't fit the server. */
  async getTool(name: string, meta: unknown): Promise<ListedTool | undefined> {
    const policy = this.#policy;
    // A client that has not subscribed gets no `list_changed`, so a tool that is not in the list may be new.
    if (this.#tools?.has(name)) return this.#tools.get(name);
    this.#tools = undefined;
    let errors: string[];
    let tools = new Map<string, ListedTool>();
    try {
      tools = await listTools(this.#requestPage, meta);
      errors = findMismatches(policy, tools);
    } catch (error) {
      this.#report([`The server did not list its tools: ${getErrorDetail(error)}`], true);
      return undefined;
    }
    this.#report(errors, this.#hasMismatch(tools));
    this.#tools = tools;
    return tools.get(name);
  }

  /** A tool that the server lacks may appear later, unless its list is static or has a likely misspelling of the name. */
  #hasMismatch(tools: ReadonlyMap<string, ListedTool>): boolean {
    const policyTools = this.#policy.tools;
    const unroutedNames = new Set(
      tools
        .keys()
        .filter((name) => !policyTools.has(name))
        .map(normalizeName),
    );
    return policyTools.values().some((tool) => {
      const listed = tools.get(tool.name);
      return listed
        ? findMissingFields(tool, listed).length
        : this.#isStatic || unroutedNames.has(normalizeName(tool.name));
    });
  }

  /** Logs each new line of `errors`, and throws if `isFatal` and some rule can block. */
  #report(errors: readonly string[], isFatal: boolean): void {
    for (const line of new Set(errors).difference(this.#loggedLines)) {
      this.#loggedLines.add(line);
      this.#log(line);
    }
    if (isFatal && this.#policy.enforces) throw new Error(`[ToolRoute] No tool can run. ${errors.join(' ')}`);
  }
}
