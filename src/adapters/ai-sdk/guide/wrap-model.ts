// The step's model, wrapped. Only there can `guide()` see the app's own settings, the order of a response's parts, and
// the end of a loop whatever callbacks the app has set.

import { type Finish, type Model, type ModelRequest, originals, type ResponsePart } from './model.js';
import type { ModelCall } from './model-call.js';
import { addUsage } from './reminder.js';

export function wrapModel(model: Model, createCall: () => ModelCall): Model {
  const flushOnError =
    <RESULT>(send: (model: Model, call: ModelCall, request: ModelRequest) => Promise<RESULT>) =>
    async (request: ModelRequest): Promise<RESULT> => {
      const call = createCall();
      try {
        return await send(model, call, await call.prepareRequest(request));
      } catch (error) {
        await call.flushWrites();
        throw error;
      }
    };
  const wrapped: Model = {
    specificationVersion: model.specificationVersion,
    provider: model.provider,
    modelId: model.modelId,
    supportedUrls: model.supportedUrls,
    doGenerate: flushOnError(generateResponse),
    doStream: flushOnError(streamResponse),
  };
  originals.set(wrapped, model);
  return wrapped;
}

async function generateResponse(
  model: Model,
  call: ModelCall,
  request: ModelRequest,
): Promise<Awaited<ReturnType<Model['doGenerate']>>> {
  let result = await model.doGenerate(request);
  if (!call.readsResponse) return result;
  await call.ready;
  const readContent = (): ResponsePart[] => result.content.flatMap((part) => call.readPart(part) ?? []);
  const content = readContent();
  let { usage } = result;
  for (let next = call.createReminderRequest(result); next; next = call.createReminderRequest(result)) {
    result = await model.doGenerate(next);
    content.push(...readContent());
    usage = addUsage(usage, result.usage);
  }
  const violation = await call.end(result);
  if (violation) throw violation;
  return { ...result, content, usage };
}

async function streamResponse(
  model: Model,
  call: ModelCall,
  request: ModelRequest,
): Promise<Awaited<ReturnType<Model['doStream']>>> {
  const result = await model.doStream(request);
  if (!call.readsResponse) return result;
  let reader = result.stream.getReader();
  let isCancelled = false;

  /** The `finish` part is buffered until no reminder follows and the run's writes are flushed. */
  async function* readParts(): AsyncGenerator<object> {
    let finish: Finish | undefined;
    let usage: unknown;
    try {
      while (!isCancelled) {
        const { value: part } = await reader.read();
        if (part && part.type !== 'finish') {
          if (part.type === 'tool-call') await call.ready;
          // A consumer may stop reading at an error.
          if (part.type === 'error') await call.flushWrites();
          const forwardedPart = call.readPart(part);
          if (forwardedPart) yield forwardedPart;
          continue;
        }
        finish = part;
        usage = addUsage(usage, finish?.usage);
        await call.ready;
        const next = call.createReminderRequest(finish);
        if (!next) break;
        await reader.read();
        reader = (await model.doStream(next)).stream.getReader();
        if (isCancelled) await reader.cancel();
      }
    } catch (error) {
      await call.flushWrites();
      throw error;
    }
    const error = await call.end(finish);
    if (error) yield { type: 'error', error };
    if (finish) yield { ...finish, usage };
    await call.flushIfCallIsHeld();
    for (let item = await reader.read(); !item.done; item = await reader.read()) yield item.value;
  }

  const parts = readParts();
  const stream = new ReadableStream<ResponsePart>({
    async pull(controller) {
      const { done, value } = await parts.next();
      if (isCancelled) return;
      if (done) controller.close();
      else controller.enqueue(value as ResponsePart);
    },
    async cancel(reason) {
      isCancelled = true;
      await Promise.all([reader.cancel(reason), call.flushWrites()]);
    },
  });
  return { ...result, stream };
}
