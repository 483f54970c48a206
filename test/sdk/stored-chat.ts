import { memoryStore } from '../../src/testing.js';
import { createConversation } from '../support/conversation.js';
import { buildRouter } from '../support/routers.js';

/** Each way to give the SDK a run's tools. */
export const bindings = {
  'run.tools': (run) => ({ tools: run.tools }),
  'run.guide()': (run) => run.guide({ hide: false }),
};

/** A chat whose requests each open a new run. `store` may be replaced, as by a restore or a restart. */
export function createStoredChat(tools, { loop = 'generateText', binding = 'run.guide()', ...runOptions }: any = {}) {
  const built = buildRouter(tools);
  const chat = {
    ...built,
    ...createConversation(loop),
    store: memoryStore() as any,
    createRun: (options = {}) => chat.router.createRun({ id: 'chat', store: chat.store, ...runOptions, ...options }),
    getSettings: (options = {}) => bindings[binding](chat.createRun(options)),
  };
  return chat;
}
