import { join } from 'node:path';

export const ROOT: string = join(import.meta.dirname, '../..');
export const CLI: string = join(ROOT, 'dist/cli.js');

export const getProgramPath = (file: string): string => join(ROOT, 'bench/programs', file);
