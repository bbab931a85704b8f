// Windows is imitated: the command is told that it runs there, and no file shows an executable bit.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { LOCK } from '../../resolver/project/project.ts';
import { removeTree } from '../../support/files.ts';
import { createWorld, read, skillText, write } from '../helpers/world.ts';

const WINDOWS = `
const fs = require('node:fs');
for (const name of ['statSync', 'lstatSync', 'fstatSync']) {
  const real = fs[name];
  fs[name] = (...args) => {
    const stats = real(...args);
    if (stats?.isFile()) stats.mode &= typeof stats.mode === 'bigint' ? ~0o111n : ~0o111;
    return stats;
  };
}
require('node:module').syncBuiltinESMExports();
Object.defineProperty(process, 'platform', { value: 'win32' });
`;

function withFolder(t, files) {
  const world = createWorld(t);
  write(world.dir, { 'windows.cjs': WINDOWS });
  const folder = write(world.path('folder'), { 'SKILL.md': skillText('tool'), ...files });
  const windows = { env: { NODE_OPTIONS: `--require ${world.path('windows.cjs')}` } };
  return { world, folder, windows, project: world.repo('project') };
}

test('Windows pins a folder with a script under the digest that other systems give it', async (t) => {
  const { world, folder, windows, project } = withFolder(t, { run: { executable: '#!/bin/sh\n' }, 'lib.py': '' });
  const other = world.repo('other');
  await world.ok(project, ['add', folder]);
  await world.ok(other, ['add', folder], windows);
  assert.equal(read(other, LOCK), read(project, LOCK));
});

test('Windows places a pinned folder whichever of its files were executable, and refuses an edited one', async (t) => {
  const scripts = Array.from({ length: 30 }, (_, at) => [`scripts/${at}.sh`, { executable: `#!/bin/sh\n# ${at}\n` }]);
  const { world, folder, windows, project } = withFolder(t, {
    ...Object.fromEntries(scripts),
    'module.py': '#!/usr/bin/env python3\n',
    'tool.bin': { executable: 'no first line says so' },
  });
  await world.ok(project, ['add', folder]);
  world.commit(project);

  removeTree(world.store);
  await world.ok(project, 'place', windows);
  assert.equal(read(project, '.claude/skills/tool/tool.bin'), 'no first line says so');
  await world.ok(project, 'verify', windows);

  removeTree(world.store);
  write(join(folder, 'scripts'), { '0.sh': { executable: '#!/bin/sh\n# edited\n' } });
  await world.fails(project, 'place', /does not match the lock/, windows);
});
