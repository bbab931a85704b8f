import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { createTeam, digestIn } from '../helpers/team.ts';
import { read, skillText } from '../helpers/world.ts';

const namesIn = (project) => {
  const folder = join(project, '.claude/skills');
  return existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith('.')) : [];
};

describe('a skill that is blocked after it was placed', { concurrency: 2 }, () => {
  for (const layout of ['one link', 'a link each', 'writable']) {
    test(`leaves the worktree at the next placement, and returns once it is lifted (${layout})`, async (t) => {
      const { world, ...team } = await createTeam(t);
      const project = await team.project('r', 'red/skills --all');
      if (layout === 'writable')
        world.commit(project, { '.skillmount.yaml': `${read(project, '.skillmount.yaml')}writable: [pdf, docx]\n` });
      const share = await team.share();
      const job = share.job();
      await world.ok(project, layout === 'a link each' ? 'place --each' : 'place', job);

      team.configure(share.env, `blocked: sha256:${digestIn(team.lockOf(project), 'pdf')}`);
      await world.fails(project, 'place', /no longer has pdf\n.*pdf is blocked/, job);
      assert.deepEqual(namesIn(project), ['docx']);
      assert.equal(read(project, '.claude/skills/docx/SKILL.md'), skillText('docx'));
      assert.equal(world.git(project, 'status', '--porcelain'), '');
      assert.match((await world.run(project, 'status', job)).stdout, /pdf is blocked/);
      await world.fails(project, 'export --format tar ../x.tar', /pdf is blocked/, job);

      team.configure(share.env, '');
      await world.ok(project, 'place', job);
      assert.deepEqual(namesIn(project), ['docx', 'pdf']);
      await world.ok(project, 'status', job);
    });
  }

  test('leaves it even if the placement fails for another reason, and a blocked set leaves whole', async (t) => {
    const { world, ...team } = await createTeam(t);
    const project = await team.project('r', 'red/skills --all');
    const env = team.machine(undefined, team.withLogin);
    const { set } = await world.json(project, 'place', { env });
    world.commit(project, { '.skillmount.lock.yaml': '{' });
    await world.fails(project, 'place', /not valid YAML/, { env });
    assert.deepEqual(namesIn(project), ['docx', 'pdf']);
    team.configure(env, `blocked: ${set}`);
    await world.fails(project, 'place', /not valid YAML/, { env });
    assert.deepEqual(namesIn(project), []);
  });

  test('leaves it when a resumed conversation would otherwise keep its skills', async (t) => {
    const { world, ...team } = await createTeam(t);
    const project = await team.project('r', 'red/skills --all');
    const env = team.machine(undefined, team.withLogin);
    await world.ok(project, 'place', { env });
    team.configure(env, `blocked: sha256:${digestIn(team.lockOf(project), 'pdf')}`);
    await world.ok(project, 'remove pdf --no-place', { env });
    world.commit(project);
    const { command } = JSON.parse(read(project, '.claude/settings.local.json')).hooks.SessionStart[0].hooks[0];
    const hook = world.start('/bin/sh', ['-c', command], { cwd: project, env: { ...env, CLAUDECODE: '1' } });
    hook.child.stdin.end(JSON.stringify({ source: 'resume' }));
    assert.match((await hook.done).stdout, /no longer has pdf/);
    assert.deepEqual(namesIn(project), ['docx']);
  });
});
