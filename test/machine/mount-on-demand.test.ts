// A set that nobody has asked for appears in a mount of another's cache, and stays there.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { createMachine, METHOD_NEEDS } from '../helpers/mounts.ts';
import { needs } from '../helpers/needs.ts';
import { skills, skillText, write } from '../helpers/world.ts';

const GUEST = 1;
const PULL = ['--pull', 'github.com/acme'];

describe('a mount that lacks the set', { concurrency: 2 }, () => {
  for (const method of ['davfs2', 'rclone']) {
    test(`has its remote share make it (${method}, at a public path)`, needs(...METHOD_NEEDS[method]), async (t) => {
      const machine = await createMachine(t);
      const { world } = machine;
      const { project } = await world.project(skills('pdf'));
      await world.ok(project, 'unplace');
      const remote = { env: { SKILLMOUNT_HOME: world.path('remote') } };
      const url = 'http://127.0.0.1:4918/tools/skills';
      await world.serve([...PULL, '--listen', '4918', '--public-url', url], remote);
      const token = (await machine.ok('token --name laptop --source github.com/acme', remote)).stdout.trim();
      await machine.ok(`mount --method ${method} --url ${url}`, { env: { SKILLMOUNT_TOKEN: token } });
      await world.ok(project, 'place');
      assert.equal(await machine.out('cat project/.claude/skills/pdf/SKILL.md'), skillText('pdf'));

      world.upstream('other/skills', skills('docx'));
      await world.ok(project, 'add other/skills --all --no-place');
      world.commit(project);
      await world.fails(project, 'place', /the token .* covers only github.com\/acme/);
    });
  }

  test("has its owner's share make it, and the owner's gc keeps it", needs(...METHOD_NEEDS.bind, 'sudo'), async (t) => {
    const machine = await createMachine(t);
    const { world } = machine;
    const settings = { '.config/skillmount/config.yaml': `mount_point: ${world.path('common/mnt')}\n` };
    const { project } = await world.project(skills('pdf'));
    await world.ok(project, 'unplace');
    await machine.ok('gc --older-than 0');
    world.git(world.dir, 'clone', '-q', project, 'guest/project');
    for (const home of [world.user, world.path('guest')]) write(home, settings);
    const owner = await machine.user();
    await machine.out(`chown -R ${GUEST} guest`);
    await owner.ok('mount');
    const { url, token } = await world.serve(PULL, { as: 65534 });
    const clone = world.path('guest/project');
    const env = { HOME: world.path('guest'), SKILLMOUNT_HOME: world.path('guest/home'), SKILLMOUNT_TOKEN: token };
    const guest = { as: GUEST, env };

    await world.fails(clone, 'place', /lacks the set.*\nhint: .*--from/, guest);
    const { set } = await world.json(clone, `place --from ${url}`, guest);
    assert.deepEqual((await owner.json('gc --older-than 0')).sets, []);
    assert.equal(await machine.session(GUEST).out('cat "$1"/.claude/skills/pdf/SKILL.md', clone), skillText('pdf'));
    await world.ok(clone, 'unplace', guest);
    await world.ok(clone, 'gc', guest);
    assert.deepEqual((await owner.json('gc --older-than 0')).sets, [set]);
  });
});
