import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, read, skills, write } from '../helpers/world.ts';
import { filesIn } from './damage.ts';

const PYC = '__pycache__/tool.cpython-311.pyc';

async function placed(t, more = {}) {
  const world = createWorld(t);
  const { project } = await world.project({ ...skills('pdf'), 'skills/pdf/scripts/tool.py': 'pass\n', ...more });
  await world.ok(project, 'place');
  const scripts = join(project, '.claude/skills/pdf/scripts');
  /** Does what root can do in a read-only folder, for any user. */
  const asRoot = (folder, change) => {
    chmodSync(folder, 0o755);
    change();
    chmodSync(folder, 0o555);
  };
  return { world, project, scripts, asRoot, setAside: join(world.home, 'store/set-aside') };
}

for (const command of ['place', 'verify']) {
  test(`${command} deletes Python's bytecode without a warning`, async (t) => {
    const { world, project, scripts, asRoot, setAside } = await placed(t);
    asRoot(scripts, () => write(scripts, { [PYC]: 'planted' }));
    const { status, stderr } = await world.run(project, command);
    assert.deepEqual([status, stderr, readdirSync(scripts), existsSync(setAside)], [0, '', ['tool.py'], false]);
  });
}

test("status does not fail on Python's bytecode", async (t) => {
  const { world, project, scripts, asRoot } = await placed(t);
  asRoot(scripts, () => write(scripts, { [PYC]: 'planted' }));
  await world.ok(project, 'status');
});

test("Python's bytecode and Finder's litter do not make an identical global skill differ", async (t) => {
  const { world, project, scripts, asRoot } = await placed(t);
  write(world.user, {
    '.claude/skills/pdf/SKILL.md': read(scripts, '../SKILL.md'),
    '.claude/skills/pdf/scripts/tool.py': 'pass\n',
  });
  await world.ok(project, 'status');

  asRoot(scripts, () => write(scripts, { [PYC]: 'planted', '.DS_Store': 'litter' }));
  await world.ok(project, 'status');
  await world.ok(project, 'place');
});

test('pinned bytecode that Python replaced is put back', async (t) => {
  const { world, project, scripts, asRoot, setAside } = await placed(t, { [`skills/pdf/scripts/${PYC}`]: 'pinned' });
  asRoot(join(scripts, '__pycache__'), () => {
    rmSync(join(scripts, PYC));
    write(scripts, { [PYC]: 'newer' });
  });
  await world.ok(project, 'place');
  assert.deepEqual([read(scripts, PYC), existsSync(setAside)], ['pinned', false]);
});

test('anything else in __pycache__ is damage, and is kept', async (t) => {
  const { world, project, scripts, asRoot, setAside } = await placed(t);
  asRoot(scripts, () => write(scripts, { [PYC]: 'planted', '__pycache__/notes.md': 'mine' }));
  assert.equal((await world.run(project, 'status')).status, 1);
  await world.ok(project, 'place');
  assert.deepEqual([readdirSync(scripts), filesIn(setAside).map((file) => read(file))], [['tool.py'], ['mine']]);
});

test('a link named __pycache__ is damage, and nothing behind it is deleted', async (t) => {
  const { world, project, scripts, asRoot } = await placed(t);
  const outside = write(world.path('outside'), { [PYC]: 'theirs' });
  asRoot(scripts, () => symlinkSync(join(outside, '__pycache__'), join(scripts, '__pycache__')));
  assert.equal((await world.run(project, 'status')).status, 1);
  await world.ok(project, 'place');
  assert.deepEqual([readdirSync(scripts), read(outside, PYC)], [['tool.py'], 'theirs']);
});
