import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import { isUnder, parsePrefix } from '../../support/prefix.ts';
import { createTeam, digestIn } from '../helpers/team.ts';
import { createWorld, eventually, skillText, write } from '../helpers/world.ts';
import { clientOf, logOf } from './share.ts';

describe('named tokens', { concurrency: 2 }, () => {
  test('take prefixes as --pull does, with commas, and warn of one that lacks its host', async (t) => {
    const world = createWorld(t);
    const { sources } = await world.json(world.dir, 'token --name two --source github.com/a,github.com/b');
    assert.deepEqual(sources, ['github.com/a', 'github.com/b']);
    const warnings = async (name, source) =>
      (await world.ok(world.dir, `token --name ${name} --source ${source}`)).stderr;
    assert.match(await warnings('short', 'acme/skills'), /write github.com\/acme\/skills/);
    assert.equal(await warnings('whole', 'localhost/a,git:3000/a,https://git/a,npm:@a'), '');
  });

  test('are listed, expire, and are revoked one by one on every share with the same secret', async (t) => {
    const { world, ...team } = await createTeam(t, { sources: {} });
    const machine = () => team.machine(undefined, { SKILLMOUNT_SECRETS: world.path('secrets') });
    const shares = [await team.share([], machine()), await team.share([], machine())];
    const [{ mint, env }] = shares;
    const statuses = (token) => Promise.all(shares.map(async ({ ask }) => (await ask('/sets/', token)).status));
    const [ci, laptop] = [await mint('--name ci --source https://GitHub.com/Acme/'), await mint('--name laptop')];
    const brief = await mint('--name brief --ttl 1s');
    await eventually(async () => String(await statuses(brief)) === '401,401');
    assert.deepEqual(await statuses(ci), [200, 200]);
    assert.match(await mint('--list'), /^ci +github.com\/acme +until .*\nlaptop +everything +until .* UTC$/);
    await world.fails(world.dir, 'token --name ci', /a token called ci already/, { env });

    await mint('--revoke ci');
    assert.deepEqual(
      [await statuses(ci), await statuses(laptop)],
      [
        [401, 401],
        [200, 200],
      ],
    );
    await world.fails(world.dir, 'token --revoke lapto', /did you mean laptop/, { env });
    assert.deepEqual(
      [await statuses(await mint('--name ci')), await statuses(ci)],
      [
        [200, 200],
        [401, 401],
      ],
    );

    const [head, claims, signature] = laptop.split('.');
    const unsigned = `${Buffer.from('{"alg":"none"}').toString('base64url')}.${claims}.`;
    for (const bad of [unsigned, `${head}.${ci.split('.')[1]}.${signature}`, 'eyJ'])
      assert.deepEqual(await statuses(bad), [401, 401]);
    // A token whose signature is wrong may claim any name, so it gets none.
    const refusals = () => logOf(shares[1]).filter(({ status }) => status === 401);
    await eventually(() => refusals().filter(({ token }) => !token).length === 3);
    const named = new Set(refusals().flatMap(({ token, cause }) => (token ? `${token} ${cause}` : [])));
    assert.deepEqual([...named], ['brief expired', 'ci revoked']);
    write(world.path('secrets'), { 'tokens.json': '{' });
    assert.deepEqual(await statuses(ci), [500, 500]);
    await mint('--rotate');
    assert.deepEqual(await statuses(laptop), [401, 401]);
  });

  test('need a name, one kind of scope and a real prefix', async (t) => {
    const world = createWorld(t);
    const set = `--set ${'0'.repeat(64)}`;
    for (const flags of ['--ttl 1d', '--name (x)', `--name x --source a.com ${set}`, '--name x --source a.com/*'])
      await world.fails(world.dir, `token ${flags}`, /^error: /, { status: 2 });
  });

  test("a source token shows nothing of another team's, whatever its lock claims", async (t) => {
    const { world, git, ...team } = await createTeam(t);
    const [red, blue] = [await team.project('r', 'red/skills --all'), await team.project('b', 'blue/skills --all')];
    const share = await team.share();
    const token = await share.mint(`--name red --source ${git.host}/red`);
    const client = clientOf(share.url, share.token);
    assert.deepEqual(await client.list('/sets/', { token }), []);
    const theirs = (await share.post(team.lockOf(blue))).set.slice(7);
    const ours = (await share.post(team.lockOf(red), token)).set.slice(7);
    const secret = digestIn(team.lockOf(blue), 'secret');

    const paths = [
      `/sets/${theirs}/secret/SKILL.md`,
      `/skills/${secret}/SKILL.md`,
      `/index/${secret}`,
      `/index/${theirs}`,
    ];
    for (const path of [...paths, ...['', '.tar', '.json', '/secret'].map((end) => `/-/sets/${theirs}${end}`)]) {
      // The machine's token goes first, and twice, so that the answer is in memory.
      for (const _ of ['read', 'kept']) assert.equal((await client.get(path)).status, 200, path);
      assert.equal((await client.get(path, { token })).status, 404, path);
    }
    assert.equal((await client.list('/sets/')).length, 2);
    assert.deepEqual(await client.list('/sets/', { token }), [ours]);
    for (const path of ['/-/', '/skills/', '/index/', `/-/bulk?skills=${secret}`])
      assert.doesNotMatch((await client.get(path, { token })).text, new RegExp(`${secret}|${theirs}|secret`), path);
    assert.equal((await client.get('/-/metrics', { token })).status, 403);

    await world.fails(blue, 'place', /the token .* covers only .*red, and secret comes from/, share.job(token));
    const warm = share.job();
    await world.ok(blue, 'place', warm);
    const commitOf = (project) => /commit: "?(\w+)/.exec(team.lockOf(project))[1];
    team.rewrite(blue, commitOf(blue), commitOf(red));
    team.rewrite(blue, 'blue/skills', 'red/skills');
    await world.fails(blue, 'place', /do not match the lock/, share.job(token));
    await world.fails(blue, 'place', /do not match the lock/, { env: { ...warm.env, SKILLMOUNT_TOKEN: token } });
    assert.equal((await client.get(paths[1], { token })).status, 404);
  });

  test('a fork that really has a cached skill gets it', async (t) => {
    const same = { 'SKILL.md': skillText('pdf') };
    const { world, git, ...team } = await createTeam(t, { sources: { 'red/pdf': same, 'blue/pdf': same } });
    const [red, blue] = [await team.project('r', 'red/pdf --all'), await team.project('b', 'blue/pdf --all')];
    const share = await team.share();
    await share.post(team.lockOf(blue));
    await world.ok(red, 'place', share.job(await share.mint(`--name red --source ${git.host}/red`)));
  });

  test('a token for another set is named as the cause', async (t) => {
    const { world, ...team } = await createTeam(t);
    const [red, blue] = [await team.project('r', 'red/skills --all'), await team.project('b', 'blue/skills --all')];
    const share = await team.share();
    const [own, other] = [await share.post(team.lockOf(red)), await share.post(team.lockOf(blue))];
    for (const token of [await share.mint(`--set ${own.set}`), await share.mint(`--name job --set ${own.set}`)]) {
      await world.ok(red, 'place', share.job(token));
      await world.fails(blue, 'place', /the token .* is for another set/, share.job(token));
      await world.fails(blue, `fetch --set ${other.set}`, /the token .* is for another set/, share.job(token));
    }
  });
});

test('a prefix matches by whole segments, however it is spelt', () => {
  const segment = fc.stringMatching(/^[a-z][a-z0-9-]{0,5}$/);
  const spellings = (owner) => [
    `x.org/${owner}`,
    `https://X.org/${owner}/`,
    `git@x.org:${owner}`,
    `ssh://git@x.org/${owner}`,
  ];
  const property = fc.property(segment, segment, (owner, more) => {
    for (const prefixes of spellings(owner).map((written) => [parsePrefix(written)])) {
      assert.ok(isUnder(`x.org/${owner}/${more}`, prefixes));
      for (const outside of [`x.org/${owner}${more}/a`, `x.org/${owner}/../${more}`, `x.org.${more}/${owner}`])
        assert.ok(!isUnder(outside, prefixes), outside);
    }
  });
  fc.assert(property, { seed: 4918 });
});
