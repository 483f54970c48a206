import type { Message, ProviderOptions } from '../../../history/model-messages.js';
import { throwError } from '../../../support/errors.js';
import { validateExactShape } from '../../../support/shape.js';
import type { SdkTools } from '../sdk-tool.js';
import type { Model } from './model.js';
import type { Repair, StepResult } from './refusals.js';
import type { ToolChoice } from './request.js';
import type { ToolApproval } from './tool-approval.js';

export type StopCondition = (options: Pick<PrepareStepOptions, 'steps'>) => boolean | PromiseLike<boolean>;

export interface PrepareStepOptions {
  /** The same array on every step of one loop. */
  readonly steps: readonly StepResult[];
  readonly model: Model | string;
  readonly messages: Message[];
  readonly experimental_steeringMessages?: unknown;
}

/** The settings that decide what the model may call. */
export interface Choice {
  activeTools?: readonly string[] | undefined;
  toolChoice?: ToolChoice | undefined;
}

export interface Prepared extends Choice {
  model?: Model | string;
  messages?: Message[];
  providerOptions?: ProviderOptions;
}

/** What `guide()` reads of its options, whichever SDK is installed. */
export interface Settings extends Choice {
  readonly tools?: SdkTools;
  readonly hide?: boolean;
  readonly force?: boolean;
  readonly maxViolations?: number;
  readonly maxReminders?: number;
  readonly prepareStep?: (options: PrepareStepOptions) => Prepared | undefined | PromiseLike<Prepared | undefined>;
  readonly stopWhen?: StopCondition | readonly StopCondition[];
  readonly repairToolCall?: Repair;
  readonly experimental_repairToolCall?: Repair;
  readonly toolApproval?: ToolApproval;
}

const SETTINGS = {
  'tools?': 'object',
  'hide?': 'boolean',
  'force?': 'boolean',
  'maxViolations?': 'number',
  'maxReminders?': 'number',
  'prepareStep?': 'function',
  'stopWhen?': 'function or array',
  'activeTools?': 'array',
  'toolChoice?': 'string or object',
  'toolApproval?': 'function or object',
  'repairToolCall?': 'function',
  'experimental_repairToolCall?': 'function',
  'onStepFinish?': 'function',
  'onStepEnd?': 'function',
};

export function validateSettings(settings: Settings): void {
  validateExactShape(settings, SETTINGS, 'guide() options');
  const { maxViolations = 1, maxReminders = 0 } = settings;
  if (maxViolations < 1 || maxViolations % 1)
    throwError('guide() options.maxViolations: expected a whole number above 0.');
  if (maxReminders < 0 || !Number.isInteger(maxReminders))
    throwError('guide() options.maxReminders: expected a whole number, 0 or above.');
}
