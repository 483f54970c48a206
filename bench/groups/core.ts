import { generateText, type ToolSet } from 'ai';
import { createActor, createMachine } from 'xstate';
import { createCoreRunner } from '../support/core.ts';
import { createScriptedModel } from '../support/model.ts';
import { createBareTools, createShopRouter } from '../support/sdk.ts';
import {
  type Call,
  createCalls,
  createShopPolicy,
  execute,
  ORDER_RULES,
  OUT_OF_ORDER_CALLS,
  range,
} from '../support/shop.ts';
import { estimateRatio } from '../support/statistics.ts';
import { createCostReport, createCostRow, type Report, type Row } from '../support/table.ts';
import { type Batch, type Round, repeat, timeVariants } from '../support/timing.ts';
import { type RunCalls, verifyVariant } from '../support/verify.ts';

const createTransitions = (names: string[] = []) => ({ on: Object.fromEntries(names.map((name) => [name, name])) });

/** The order rules, with a state for each tool that moves the position. */
const machine = createMachine({
  initial: 'start',
  on: Object.fromEntries(ORDER_RULES.filter(({ anytime }) => anytime).map(({ name }) => [name, { actions() {} }])),
  states: Object.fromEntries([
    ['start', createTransitions(ORDER_RULES.filter(({ entry }) => entry).map(({ name }) => name))],
    ...ORDER_RULES.filter(({ anytime }) => !anytime).map(({ name, nextAllowed }) => [
      name,
      createTransitions(nextAllowed),
    ]),
  ]),
});

const runWithActor: RunCalls = async (calls) => {
  const actor = createActor(machine).start();
  for (const { name: type, input } of calls) {
    if (!actor.getSnapshot().can({ type })) return;
    await execute(input);
    actor.send({ type });
  }
};

async function measureConversation(callCount: number): Promise<Row[]> {
  const options = { legal: createCalls(0, callCount), illegal: OUT_OF_ORDER_CALLS };
  const variants = {
    order: repeat(await verifyVariant('The core', createCoreRunner(createShopPolicy('order')), options)),
    every: repeat(await verifyVariant('Every kind', createCoreRunner(createShopPolicy('every')), options)),
    xstate: repeat(await verifyVariant('xstate', runWithActor, options)),
  };
  const rounds = await timeVariants(variants, 2);
  return [
    createCostRow(`Order rules, ${callCount} calls`, rounds, ['order', 'xstate'], 'xstate', 1),
    createCostRow(`Every kind of rule, ${callCount} calls`, rounds, ['every', 'order'], 'order rules'),
  ];
}

/** Each order may be tracked once, so every call of the step depends on the earlier ones. */
async function timeStep(callCount: number): Promise<Round<'toolRoute' | 'bare'>[]> {
  const legal = range(
    callCount,
    (index): Call => ({ name: 'track_parcel', input: { orderId: `order-${index}`, amount: 0 } }),
  );
  async function createBatch(tools: ToolSet, illegal?: Call[]): Promise<Batch> {
    const runCalls: RunCalls = (calls) =>
      generateText({ model: createScriptedModel([calls]), prompt: 'Where are they?', tools });
    return repeat(await verifyVariant(`A step of ${callCount} calls`, runCalls, { legal, illegal }));
  }
  const options = { rules: 'every', isSchemaCached: true } as const;
  const toolRoute = await createBatch(createShopRouter(options).tools, [...legal, ...legal.slice(0, 1)]);
  return timeVariants({ toolRoute, bare: await createBatch(createBareTools(options)) }, 3);
}

export async function measure(): Promise<Report> {
  const rows = [...(await measureConversation(20)), ...(await measureConversation(200))];
  const [smallStep, largeStep] = [await timeStep(20), await timeStep(200)];
  const smallStepRatio = estimateRatio(smallStep, 'toolRoute', 'bare').value;
  rows.push(
    createCostRow('One step of 20 calls', smallStep, ['toolRoute', 'bare'], 'bare SDK'),
    createCostRow('One step of 200 calls', largeStep, ['toolRoute', 'bare'], 'bare SDK', smallStepRatio),
  );
  return createCostReport(rows, 0, -1);
}
