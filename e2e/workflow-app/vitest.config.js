import { workflow } from '@workflow/vitest';

export default { plugins: [workflow()], test: { include: ['run-scenarios.js'], testTimeout: 240_000 } };
