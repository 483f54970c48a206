// Runs each scenario of scenarios.json as a durable workflow, and writes its result to results.json.
import { readFile, writeFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { start } from 'workflow/api';
import { chat } from './workflows/chat.js';

test('every workflow completes', async () => {
  const results = {};
  for (const [name, scenario] of Object.entries(JSON.parse(await readFile('scenarios.json', 'utf8')))) {
    globalThis.ran = [];
    globalThis.stored = new Map();
    for (let workflow = 0; workflow < (scenario.workflows ?? 1); workflow++) {
      const run = await start(chat, [scenario]);
      results[name] = { ...(await run.returnValue), ran: globalThis.ran };
      expect(await run.status).toBe('completed');
    }
  }
  await writeFile('results.json', JSON.stringify(results));
});
