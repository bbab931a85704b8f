// The recipes of docs/containers.md and examples/, on a real engine. They share one image, which takes longest to make.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { PODMAN, startPodman } from '../helpers/podman.ts';
import { cacheSet } from '../helpers/store.ts';
import { createWorld, skillText, write } from '../helpers/world.ts';

describe('under Podman', PODMAN, () => {
  let world, engine, project;
  const cleanups = [];
  after(() => cleanups[0]?.());
  before(async () => {
    world = createWorld({ after: (cleanup) => cleanups.push(cleanup) });
    [engine, { project }] = await Promise.all([startPodman(world), world.project()]);
  });

  test('a running container follows its worktree, sees no other set, and keeps its own git settings', async () => {
    const worktree = world.worktree(project, `it's "odd", a:b`);
    const first = await world.json(worktree, 'place');
    await cacheSet(world.home, { other: { 'SKILL.md': skillText('other') } });
    const own = '--env GIT_CONFIG_COUNT=1 --env GIT_CONFIG_KEY_0=user.name --env GIT_CONFIG_VALUE_0=Agent';
    const flags = `--detach --name agent --user 1000:1000 --entrypoint sleep ${own}`;
    await engine.sh(`eval "docker run ${flags} $(skillmount container-args) skillmount 600"`, { cwd: worktree });
    const inside = (script, user = 1000) => engine.sh(`docker exec --user ${user} agent sh -ec '${script}'`);
    assert.equal(
      await inside('git status --porcelain; git config user.name; ls .claude/skills/'),
      'Agent\ndocx\npdf\n',
    );

    const layer = write(world.path('layer'), { 'mine/SKILL.md': skillText('mine') });
    const second = await world.json(worktree, `place --skills-from ${layer}`);
    const sets = [first, second].map(({ set }) => set.slice(7)).sort();
    const script = `cat .claude/skills/mine/SKILL.md; ls ${world.home}/mnt/sets; ls ${world.home}`;
    assert.equal(await inside(script), `${skillText('mine')}${sets.join('\n')}\nmnt\n`);
    assert.match(await inside('! chmod u+w .claude/skills/pdf/SKILL.md 2>&1', 0), /Read-only file system/);

    for (const command of ['unplace', 'gc --older-than 0', 'place']) await world.ok(worktree, command);
    assert.equal(await inside('cat .claude/skills/pdf/SKILL.md'), skillText('pdf'));
  });
});
