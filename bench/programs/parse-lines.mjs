// A minimal reader of JSON Lines. It is JavaScript, so that Node need not load its type stripper.
import { readFileSync } from 'node:fs';

const bytes = readFileSync(process.argv[2] ?? 0);
for (let start = 0, end = bytes.indexOf('\n'); end >= 0; start = end + 1, end = bytes.indexOf('\n', start)) {
  JSON.parse(bytes.toString('utf8', start, end));
}
