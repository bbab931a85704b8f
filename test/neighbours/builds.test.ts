import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ADD, compare } from './compare.ts';
import { TOOLS } from './tools.ts';

const MODULE = { 'package.json': '{ "type": "module" }\n', '.gitignore': 'node_modules\n' };

compare('tsc checks the same files', {
  files: { 'tsconfig.json': '{}\n', 'app.ts': 'export const pages: number = 1;\n' },
  observe: ({ run }) => run('tsc --noEmit --listFiles'),
  expected: /app\.ts/,
});

compare('ESLint checks the same files', {
  files: {
    ...MODULE,
    'eslint.config.js': "export default [{ rules: { 'no-debugger': 'error' } }];\n",
    'app.js': 'export const pages = 1;\n',
  },
  observe: ({ run }) => run('eslint --format json .'),
  expected: /app\.js/,
});

compare('vitest finds the same tests, given the rule that add prints', {
  files: { ...MODULE, 'vitest.config.js': '// For vitest.\n', 'app.test.js': "test('works', () => {});\n" },
  async prepare({ world, project }) {
    const [, rule] = /tests inside pdf; .* test\.exclude to (.*)/.exec((await world.ok(project, ADD)).stderr);
    await world.ok(project, 'place');
    assert.match((await world.run(project, 'doctor')).stdout, /nothing keeps vitest/);
    const module = JSON.stringify(join(TOOLS, 'vitest/dist/config.js'));
    const config = `import { configDefaults } from ${module};\nexport default { test: { exclude: ${rule} } };\n`;
    world.commit(project, { 'vitest.config.js': config });
    await world.ok(project, 'doctor');
    await world.ok(project, 'unplace');
  },
  observe: ({ run }) => run('vitest list --globals'),
  expected: /app\.test\.js > works/,
});

compare('Vite builds the same files', {
  files: { ...MODULE, 'index.html': '<script type="module" src="/app.js"></script>\n', 'app.js': 'alert(1);\n' },
  async observe({ run, world }) {
    await run(`vite build --emptyOutDir --outDir ${world.path('out')}`);
    // An asset's name holds the hash of its content.
    return readdirSync(world.path('out'), { recursive: true }).sort().join('\n');
  },
  expected: /assets\/index-.*\.js/,
});
