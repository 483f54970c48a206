import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import type { ChatResult } from '@langchain/core/outputs';
import { type AgentMiddleware, AIMessage, createAgent, tool, toolCallLimitMiddleware } from 'langchain';
import { toolRouteMiddleware } from '../../dist/langchain.js';
import { createRequestBody, describeTurns, getIllegalCalls, OPENAI_CHAT } from '../support/history.ts';
import { createJsonStore, createShopRouter, createSnapshot } from '../support/sdk.ts';
import {
  type Call,
  createCalls,
  createShopPolicy,
  describeRules,
  getToolFields,
  LEGAL_CALLS,
  ORDER_RULES,
  type Rules,
} from '../support/shop.ts';
import { estimateMedian, estimateRatio } from '../support/statistics.ts';
import { createCostRow, formatEstimate, formatTime, getVerdict, type Report, type Row } from '../support/table.ts';
import { type Batch, repeat, timeVariants } from '../support/timing.ts';
import { type RunCalls, verifyVariant } from '../support/verify.ts';

process.env.LANGSMITH_TRACING = 'false';

const CASES = [
  { turnCount: 0, seconds: 3.5 },
  { turnCount: 50, seconds: 3.5 },
  { turnCount: 500, seconds: 5 },
];

class ScriptedModel extends BaseChatModel {
  calls: Call[] = [];

  _llmType(): string {
    return 'scripted';
  }

  override bindTools(): this {
    return this;
  }

  async _generate(): Promise<ChatResult> {
    const id = `call-${this.calls.length}`;
    const tool_calls = this.calls.splice(0, 1).map(({ name, input }) => ({ id, name, args: input }));
    return { generations: [{ text: '', message: new AIMessage({ content: '', tool_calls }) }] };
  }
}

async function createRequestBatch(turnCount: number, middleware: AgentMiddleware[], illegal?: Call[]): Promise<Batch> {
  const model = new ScriptedModel({});
  const tools = ORDER_RULES.map(({ name }) => {
    const { description, inputSchema, execute } = getToolFields(name);
    return tool(execute, { name, description, schema: inputSchema });
  });
  const agent = createAgent({ model, tools, middleware });
  const body = createRequestBody(OPENAI_CHAT, turnCount);
  const runCalls: RunCalls = (calls) => {
    model.calls = [...calls];
    return agent.invoke({ messages: JSON.parse(body) }, { recursionLimit: 100, configurable: { thread_id: 'chat' } });
  };
  return repeat(await verifyVariant(middleware[0]?.name ?? 'The bare agent', runCalls, { illegal }));
}

const createStatelessMiddleware = (rules: Rules): AgentMiddleware => toolRouteMiddleware(createShopPolicy(rules));

/** Each request finds the earlier turns in its store. */
function createStoredMiddleware(rules: Rules, turnCount: number): AgentMiddleware {
  const json = JSON.stringify(createSnapshot(createShopRouter({ rules }), turnCount));
  return toolRouteMiddleware(createShopPolicy(rules), () => ({ store: createJsonStore(json) }));
}

const BINDINGS = Object.entries({ 'a store': createStoredMiddleware, 'the messages': createStatelessMiddleware });
const VARIANTS = BINDINGS.flatMap(([binding, build]) =>
  (['order', 'every'] as const).map((rules) => ({ binding, build, rules })),
);

export async function measure(): Promise<Report> {
  const titles = ['`toolRouteMiddleware`', '`toolCallLimitMiddleware`', 'Target: half the overhead'];
  const table = [['Request', 'State from', 'Rules', 'Bare agent', ...titles]];
  let summary: Row[] = [];
  for (const { turnCount, seconds } of CASES) {
    const limit = toolCallLimitMiddleware({ runLimit: LEGAL_CALLS.length });
    const variants: Record<string, Batch> = {
      bare: await createRequestBatch(turnCount, []),
      limit: await createRequestBatch(turnCount, [limit], createCalls(0, LEGAL_CALLS.length + 1)),
    };
    for (const { binding, build, rules } of VARIANTS) {
      variants[`${binding} ${rules}`] = await createRequestBatch(
        turnCount,
        [build(rules, turnCount)],
        getIllegalCalls(turnCount, rules),
      );
    }
    const rounds = await timeVariants(variants, seconds);
    for (const { binding, rules } of VARIANTS) {
      const toolRoute = `${binding} ${rules}`;
      // The peer's overhead can be near zero, so the target uses a difference instead of a ratio.
      const excess = estimateMedian(
        rounds.map(({ [toolRoute]: ms = 0, bare = 0, limit = 0 }) => ms - bare - (limit - bare) / 2),
      );
      const costs = [toolRoute, 'limit'].map((name) => formatEstimate(estimateRatio(rounds, name, 'bare')));
      const row = [describeTurns(turnCount), binding, describeRules(rules), formatTime(rounds, 'bare'), ...costs];
      table.push([...row, getVerdict(excess, 0)]);
    }
    summary = [
      createCostRow(`LangChain, ${describeTurns(turnCount)}`, rounds, ['a store every', 'bare'], 'bare agent'),
    ];
  }
  return { tables: [table], summary };
}
