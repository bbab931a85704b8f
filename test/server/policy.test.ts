import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { createTeam, digestIn } from '../helpers/team.ts';
import { clientOf, overwrite } from './share.ts';

describe('blocked and allow_sources', { concurrency: 2 }, () => {
  test('a block on the share needs no restart, reaches warm clients, and holds while the share is down', async (t) => {
    const { world, ...team } = await createTeam(t);
    const [red, blue] = [await team.project('r', 'red/skills --all'), await team.project('b', 'blue/skills --all')];
    const share = await team.share();
    const client = clientOf(share.url, share.token);
    const [job, other] = [share.job(), share.job()];
    const set = (await world.json(red, 'place', job)).set.slice(7);
    await world.ok(blue, 'place', job);
    const [pdf, docx] = ['pdf', 'docx'].map((name) => digestIn(team.lockOf(red), name));
    const paths = [
      `/skills/${pdf}/SKILL.md`,
      `/sets/${set}/pdf/SKILL.md`,
      `/-/sets/${set}.tar`,
      `/skills/${docx}/SKILL.md`,
    ];
    const statuses = () => Promise.all(paths.map(async (path) => (await client.get(path)).status));
    for (const _ of ['read', 'kept']) assert.deepEqual(await statuses(), [200, 200, 200, 200]);
    assert.ok((await client.list('/sets/')).includes(set));

    team.configure(share.env, `blocked: [sha256:${pdf}]`);
    assert.deepEqual(await statuses(), [404, 404, 404, 200]);
    assert.ok(!(await client.list('/sets/')).includes(set));
    await world.fails(red, 'place', /pdf is blocked by the share/, job);
    await world.fails(red, 'fetch', /pdf is blocked by the share/, other);
    team.configure(share.env, 'blocked: [');
    assert.deepEqual(await statuses(), [404, 404, 404, 200]);
    team.configure(share.env, '');
    await world.ok(red, 'fetch', other);

    await share.stop();
    await world.fails(red, 'place', /pdf is blocked by the share/, job);
    assert.match((await world.ok(blue, 'place', job)).stderr, /used the cache without hearing of new blocks/);
  });

  test('a blocked skill is not fetched, placed, exported or fetched by a repair', async (t) => {
    const { world, git, ...team } = await createTeam(t);
    const red = await team.project('r', 'red/skills --all');
    const pdf = digestIn(team.lockOf(red), 'pdf');
    const [warm, cold] = [0, 1].map(() => ({ env: team.machine(undefined, team.withLogin) }));
    await world.ok(red, 'place', warm);
    git.fetches = 0;
    for (const { env } of [warm, cold]) team.configure(env, `blocked: [sha256:${pdf}]`);
    for (const command of ['place', 'fetch', 'export --format tar ../x.tar'])
      await world.fails(red, command, /pdf is blocked by .*config.yaml/, warm);
    await world.fails(red, 'fetch', /pdf is blocked/, cold);
    assert.ok(!existsSync(join(cold.env.SKILLMOUNT_HOME, 'store/v1/skills', pdf)));
    overwrite(join(warm.env.SKILLMOUNT_HOME, 'store/v1/skills', pdf, 'SKILL.md'), 'gone');
    assert.match((await world.run(red, 'verify --repair', warm)).stderr, /pdf is blocked/);
    assert.equal(git.fetches, 0);
    await world.fails(world.repo('new'), `add ${git.url}/red/skills --skill pdf`, /pdf is blocked/, cold);
    assert.match((await world.run(red, 'status', warm)).stdout, /pdf is blocked/);
  });

  test('allow_sources refuses a cached digest, even under the name of an allowed source', async (t) => {
    const { world, git, ...team } = await createTeam(t);
    const [red, blue] = [await team.project('r', 'red/skills --all'), await team.project('b', 'blue/skills --all')];
    const local = { env: team.machine(undefined, team.withLogin) };
    const share = await team.share();
    const job = share.job();
    for (const options of [local, job]) await world.ok(blue, 'fetch', options);
    for (const { env } of [local, job]) team.configure(env, `allow_sources: [${git.host}/red]`);
    await world.ok(red, 'fetch', local);
    await world.ok(red, 'fetch --share-only', job);
    for (const options of [local, job]) {
      await world.fails(blue, 'place', /secret comes from .*blue\/skills, which allow_sources/, options);
    }
    team.configure(share.env, `allow_sources: [${git.host}/red]`);
    await world.fails(blue, 'place', /the share .* does not allow/, share.job());

    const commitOf = (project) => /commit: "?(\w+)/.exec(team.lockOf(project))[1];
    team.rewrite(blue, commitOf(blue), commitOf(red));
    team.rewrite(blue, 'blue/skills', 'red/skills');
    for (const options of [local, job, share.job()]) await world.fails(blue, 'place', /not match the lock/, options);
    await share.stop();
    const passive = await team.share([], share.env);
    await world.fails(blue, 'place --share-only', /lacks secret/, passive.job());
    assert.ok(!existsSync(join(blue, '.claude/skills')));
  });
});
