// Root may write to a read-only file, so these run a skill's scripts as an ordinary user.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CONTAINERS, inContainer } from '../helpers/container.ts';
import { needs } from '../helpers/needs.ts';
import { BIN, read, write } from '../helpers/world.ts';
import { createScene } from './compare.ts';

/** Fills in a copy of a template, installs a package beside itself, and reads a sibling. */
const SCRIPT = `set -e
out=$(mktemp -d); cd -P .claude/skills/docx
cp template.xml "$out"; echo filled >> "$out/template.xml"
npm install --offline --no-audit --no-fund --cache "$out" >&2
node -p "require('tiny')"; head -2 ../pdf/SKILL.md`;
const PRINTED = 'installed\n---\nname: pdf\n';

async function placedScene(t, agents = 'claude-code', writable = 'docx') {
  const scene = await createScene(t, {
    '.skillmount.yaml': `version: 2\nagents: [${agents}]\nwritable: [${writable}]\n`,
  });
  const { world, project } = scene;
  const tiny = write(world.path('tiny'), {
    'package.json': '{"name":"tiny","version":"1.0.0"}',
    'index.js': 'module.exports = "installed"',
  });
  await scene.run('npm pack', { cwd: tiny });
  world.commit(world.path('github/acme/skills.git'), {
    'skills/docx/template.xml': '<comments/>',
    'skills/docx/package.json': '{"dependencies":{"tiny":"file:tiny.tgz"}}',
    'skills/docx/tiny.tgz': readFileSync(join(tiny, 'tiny-1.0.0.tgz')),
  });
  await scene.skillmount('update');
  world.commit(project);
  await scene.skillmount('place');
  return scene;
}

async function assertKept({ world, project, skillmount }) {
  assert.ok(existsSync(join(project, '.claude/skills/docx/node_modules/tiny')));
  assert.equal(world.changes(project), '');
  await skillmount('status');
}

test('a skill that copies a template and runs npm install works only if it is writable', async (t) => {
  await assert.rejects(
    (await placedScene(t, 'claude-code', '')).run(['sh', '-c', SCRIPT]),
    /template\.xml: Permission denied/,
  );
  const scene = await placedScene(t);

  assert.equal(await scene.run(['sh', '-c', SCRIPT]), PRINTED);

  await assertKept(scene);
});

// With Gemini CLI, a main checkout's copies are in the home.
for (const agents of ['claude-code', 'claude-code, gemini-cli']) {
  test(`it works under exec, for ${agents}`, needs('namespaces', 'bwrap'), async (t) => {
    const scene = await placedScene(t, agents);

    assert.equal(await scene.run([process.execPath, BIN, 'exec', '--', 'sh', '-c', SCRIPT]), PRINTED);

    await assertKept(scene);
  });

  test(`it works in a container, for ${agents}, and placing there keeps the host's hook`, CONTAINERS, async (t) => {
    const scene = await placedScene(t, agents);
    const { world, project } = scene;
    const { args } = await world.json(project, 'container-args');
    const settings = read(project, '.claude/settings.local.json');
    const chown = (uid) => world.start('chown', ['-hR', String(uid), project, join(world.home, 'writable')]).done;
    const script = `skillmount place >&2; (PATH=/opt/node/bin:$PATH; ${SCRIPT}); skillmount status >&2`;

    await chown(4242);
    assert.equal(await inContainer(world, args, script), PRINTED);
    await chown(0);

    assert.equal(read(project, '.claude/settings.local.json'), settings);
    await assertKept(scene);
  });
}
