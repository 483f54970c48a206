import { stepCountIs } from 'ai';
import { type Route, resolveLoopCaller, validateScope } from '../resolve-caller.js';
import type { SdkTools } from '../sdk-tool.js';
import { detectCopies } from '../wrap-tool.js';
import { createGuidedTools } from './guided-tools.js';
import { GuidedLoop, type LoopConfig } from './loop.js';
import { fitsAllowList } from './openai.js';
import { prepareGuidedStep } from './prepare-step.js';
import { guardRepair, wasAllRefused } from './refusals.js';
import {
  type Prepared,
  type PrepareStepOptions,
  type Settings,
  type StopCondition,
  validateSettings,
} from './settings.js';
import { guardToolApproval } from './tool-approval.js';
import { isInWorkflow } from './workflow.js';

const DEFAULT_MAX_STEPS = 20;

/**
 * SDK settings that expose only the legal tools to the model. They hold no run's state, so one agent can serve all. They add
 * no callback such as `onFinish`, which would overwrite the app's own before the spread.
 */
export function guide(route: Route, routed: SdkTools, settings: Settings = {}): object {
  validateSettings(settings);
  const { dispatcher } = route;
  const {
    tools: unrouted = {},
    hide,
    force = false,
    maxViolations = 3,
    maxReminders = 2,
    prepareStep,
    stopWhen = stepCountIs(DEFAULT_MAX_STEPS) as unknown as StopCondition,
    experimental_repairToolCall,
    repairToolCall = experimental_repairToolCall,
    toolApproval,
    ...forwarded
  } = settings;
  const tools = detectCopies(route, createGuidedTools(route, routed, unrouted));
  const fitsList = Object.values(tools).every(fitsAllowList);
  const hasToolApproval = !!toolApproval;
  const config: LoopConfig = {
    dispatcher,
    tools,
    fitsList,
    hide,
    force,
    maxReminders,
    prepareStep,
    hasToolApproval,
    choice: forwarded,
  };
  const conditions = [stopWhen].flat();
  /** By the SDK's `steps` array. */
  const loops = new WeakMap<object, GuidedLoop>();

  function shouldStop(options: Pick<PrepareStepOptions, 'steps'>): boolean | Promise<boolean> {
    const { steps } = options;
    const loop = loops.get(steps);
    const isRefusedTooOften =
      steps.length >= maxViolations &&
      steps.slice(-maxViolations).every((step) => wasAllRefused(dispatcher.context.policy, step));
    const verdicts = [isRefusedTooOften, ...conditions.map((condition) => testCondition(condition, options))];
    if (loop) loop.hasStopCondition = true;
    // `WorkflowAgent` does not await a stop condition, and would take any promise for `true`.
    if (!verdicts.some(Boolean) && !loop?.isAborted) return false;
    const isMet = Promise.all(verdicts).then((all) => all.some(Boolean));
    return loop ? loop.endStep(isMet) : isMet;
  }

  function createLoop({ messages }: PrepareStepOptions): GuidedLoop {
    validateScope(route);
    return new GuidedLoop(config, resolveLoopCaller(route, messages));
  }

  return {
    ...forwarded,
    ...(toolApproval && { toolApproval: guardToolApproval(route, toolApproval) }),
    tools,
    // The SDK runs background tools inline under any stop condition but a step count.
    stopWhen: maxViolations < Infinity ? [shouldStop] : conditions,
    experimental_repairToolCall: isInWorkflow() ? repairToolCall : guardRepair(dispatcher, repairToolCall),
    prepareStep: async (options: PrepareStepOptions): Promise<Prepared> =>
      prepareGuidedStep(
        loops.getOrInsertComputed(options.steps, () => createLoop(options)),
        options,
      ),
  };
}

/** Returns an error as a rejection, so that the loop flushes before it fails. */
function testCondition(condition: StopCondition, options: Parameters<StopCondition>[0]): ReturnType<StopCondition> {
  try {
    return condition(options);
  } catch (error) {
    return Promise.reject(error);
  }
}
