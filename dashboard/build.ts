import { writeFile } from 'node:fs/promises';
import { alerts } from './alerts.ts';
import { dashboard } from './grafana.ts';

await writeFile(new URL('grafana.json', import.meta.url), `${JSON.stringify(dashboard, null, 2)}\n`);
await writeFile(new URL('alerts.yml', import.meta.url), alerts);
