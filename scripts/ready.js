// Makes a fresh clone ready for `npm start`, `npm test` and `npm run bench`. Plain JavaScript: nothing is installed yet.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// `npm ci` builds too, through `prepare`.
execSync(existsSync('node_modules/.bin/tsx') ? 'npm run --silent build' : 'npm ci --include=dev', { stdio: 'inherit' });
