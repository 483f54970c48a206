import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { WORKFLOW_DESERIALIZE, WORKFLOW_SERIALIZE } from '@workflow/serde';

const PROVIDERS = {
  'gpt-5-mini': (settings) => createOpenAI(settings).chat,
  'claude-fable-5-1': createAnthropic,
};

/** A real provider's model, at a given address. The test plugin registers only the project's own classes for its steps. */
export class Model {
  specificationVersion = 'v4';
  provider = 'loopback';
  supportedUrls = {};

  constructor(baseURL, modelId = 'gpt-5-mini') {
    this.baseURL = baseURL;
    this.modelId = modelId;
  }

  static [WORKFLOW_SERIALIZE]({ baseURL, modelId }) {
    return { baseURL, modelId };
  }

  static [WORKFLOW_DESERIALIZE]({ baseURL, modelId }) {
    return new Model(baseURL, modelId);
  }

  doGenerate(request) {
    return createModel(this).doGenerate(request);
  }

  doStream(request) {
    return createModel(this).doStream(request);
  }
}

const createModel = ({ baseURL, modelId }) => PROVIDERS[modelId]({ baseURL, apiKey: 'unused' })(modelId);
