import { tracing } from 'cloudflare:workers';
import { cloudflareTracing } from 'toolroute/cloudflare';
import { createScriptedModel } from '../../test/support/model.js';
import { buildRouter, PIPELINE } from '../../test/support/routers.js';
import { loops } from '../../test/support/sdk.js';

const { router, ran } = buildRouter(PIPELINE, { name: 'coder', onViolation: cloudflareTracing(tracing) });

export default {
  fetch: () =>
    tracing.enterSpan('chat', async () => {
      const model = createScriptedModel(['search', { tool: 'commit', input: { secret: 'hunter2' } }]);
      await loops.streamText({ model, prompt: 'go', tools: router.createRun({ id: 'run-1' }).tools });
      return Response.json(ran);
    }),
};
