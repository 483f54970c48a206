import { ingestMessages } from '../ingest-messages.js';
import { pinCaller } from '../resolve-caller.js';
import { throwToolsReplaced } from './guided-tools.js';
import type { GuidedLoop } from './loop.js';
import { resolveModel } from './model.js';
import { ModelCall } from './model-call.js';
import { ranRoutedTool, type StepResult } from './refusals.js';
import { canMeet } from './request.js';
import type { Prepared, PrepareStepOptions } from './settings.js';
import { StepToolSet } from './step-tool-set.js';
import { isInWorkflow, narrowSettings } from './workflow.js';
import { wrapModel } from './wrap-model.js';

/** `guide()`'s `prepareStep`. An error ends the request, so it flushes first. */
export async function prepareGuidedStep(loop: GuidedLoop, options: PrepareStepOptions): Promise<Prepared> {
  try {
    return await prepareStep(loop, options);
  } catch (error) {
    await loop.run.flush();
    throw error;
  }
}

async function prepareStep(loop: GuidedLoop, options: PrepareStepOptions): Promise<Prepared> {
  const { config, caller, run, toolSets, choice, sent } = loop;
  const { steps } = options;
  const { hide, force } = config;
  const previous = toolSets[steps.length - 1];
  if (previous && !previous.response && ranRoutedTool(run.policy, steps.at(-1) as StepResult)) throwToolsReplaced();

  const isDurable = isInWorkflow();
  const toolSet = new StepToolSet(caller, !isDurable);
  // Without the stop condition, nothing would flush after the last step's calls.
  if (steps.length && !loop.hasStopCondition) toolSet.stopDeferring();
  // The wrapped model waits for the state if its request needs it. The app's `prepareStep` may read the run.
  const mayOverlap = !run.isLoaded && !isDurable && !config.prepareStep && !choice.toolChoice;
  const synchronized = synchronizeRun(loop, options, !!toolSet.defersWrites);
  const evaluated = mayOverlap ? synchronized.then(() => toolSet.evaluate(hide)) : undefined;
  evaluated?.catch(() => {});
  if (!mayOverlap) await synchronized;
  const prepared = { ...(await config.prepareStep?.(options)) };
  if (!mayOverlap) toolSet.evaluate(hide);

  const allowList = config.fitsList && !Object.values(prepared.providerOptions ?? {}).some((own) => own?.allowedTools);
  const narrowing = { toolSet, hide, force, allowList, sent };
  const activeTools = prepared.activeTools ?? choice.activeTools ?? Object.keys(config.tools);
  const toolChoice = prepared.toolChoice ?? choice.toolChoice;
  if (isDurable) {
    Object.assign(choice, { activeTools, toolChoice });
    const { model = options.model, messages = options.messages } = prepared;
    Object.assign(prepared, narrowSettings({ ...choice, model, messages }, narrowing));
  } else {
    // The SDK enforces `toolChoice`, so one that only an illegal call could meet is withdrawn here.
    const allowed = activeTools.filter((name) => !toolSet.illegal.has(name));
    if (!canMeet(toolChoice, allowed)) prepared.toolChoice = 'auto';
    narrowing.force &&= !toolChoice;
    const model = resolveModel(prepared.model ?? options.model);
    prepared.model = wrapModel(model, () => new ModelCall(loop, model, narrowing, evaluated));
  }

  // ai 5 and 6 give the tools the messages as they came, and ai 7 as they were prepared.
  const guided = { ...caller, toolSet };
  toolSets[steps.length] = toolSet;
  if (prepared.messages) prepared.messages = [...prepared.messages];
  for (const messages of [options.messages, prepared.messages])
    if (messages) pinCaller(config.dispatcher, messages, guided);
  return prepared;
}

/** Reads the run's state, and gives it the messages of a step. */
async function synchronizeRun(
  { caller, run }: GuidedLoop,
  options: PrepareStepOptions,
  defersWrites: boolean,
): Promise<void> {
  const { steps, messages, experimental_steeringMessages } = options;
  if (run.ready) await run.refresh();
  // Within a loop, only steering adds user messages. Other new messages are a `prepareStep`'s own.
  const readsTurns = !steps.length || !!experimental_steeringMessages || !caller.session.hasMessages;
  // A new user message may also have come through the run option `messages`. With nothing new, nothing is written.
  if (!run.isLoaded || !(ingestMessages(caller, messages, readsTurns) || readsTurns)) return;
  if (!defersWrites) return run.save();
  // The write runs while the model answers.
  run.saveLater();
  run.flush();
}
