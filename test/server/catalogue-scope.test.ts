// What the catalogue keeps from a scoped token, and from everyone once a skill is blocked.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../helpers/needs.ts';
import { createTeam } from '../helpers/team.ts';
import { read, skills } from '../helpers/world.ts';
import { rowsOf, startBrowser, textOf } from './browser.ts';

test('in a browser, with a scoped token', needs('chromium'), async (t) => {
  // Both sources give the same pdf, so its page could name the wrong one.
  const team = await createTeam(t, {
    sources: { 'red/skills': skills('pdf', 'docx'), 'blue/skills': skills('pdf', 'secret') },
  });
  const { world } = team;
  const env = team.machine('author', team.withLogin);
  const place = async (name, source) =>
    (await world.json(await team.project(name, `${source} --all`), 'place', { env })).set.slice(7);
  const [ours, theirs] = [await place('red-app', 'red/skills'), await place('blue-app', 'blue/skills')];
  await place('blue-twin', 'red/skills');
  const secret = /(\w+) secret/.exec(read(env.SKILLMOUNT_HOME, 'store/v1/index', theirs))[1];
  const share = await team.share([], env);
  const signIn = await startBrowser(world);
  const get = async (path, token) => {
    const response = await share.ask(path, token, { headers: { accept: 'text/html,application/xhtml+xml' } });
    return `${response.status} ${await response.text()}`;
  };
  const pathsTo = (set, skill) => [
    ...[set, set.slice(0, 8), `${set}/pdf`, `${set}/pdf/SKILL.md`].map((end) => `/-/sets/${end}`),
    ...[skill, skill.slice(0, 8), `${skill}/SKILL.md`].map((end) => `/-/skills/${end}`),
    ...[set, skill].map((digest) => `/-/?q=sha256:${digest}`),
    `/-/diff?from=${ours}&to=${set}`,
    `/-/diff?from=${set.slice(0, 8)}&to=${ours}`,
    `/sets/${set}/`,
  ];

  for (const [kind, flags] of [
    ['set', `--set ${ours}`],
    ['source', `--name red --source ${team.git.host}/red`],
  ]) {
    const token = await share.mint(flags);

    await t.test(`a ${kind} token sees its own set, and no project, path or other source`, async () => {
      const page = await signIn(token);
      await page.goto(share.url);
      assert.deepEqual(await rowsOf(page, 'sets'), [ours.slice(0, 12)]);
      for (const path of ['', '?q=about', `sets/${ours}`, `sets/${ours}/secre`, `sets/${ours}/pdf`]) {
        await page.goto(`${share.url}/-/${path}`);
        assert.doesNotMatch(
          await page.content(),
          new RegExp(`blue|secret|red-app|unused|${world.dir}|${theirs.slice(0, 12)}`),
        );
      }
      assert.equal(/red\/skills.*main/s.test(await textOf(page, '.facts')), kind === 'source');
      for (const word of ['secret', 'blue-twin'])
        assert.match(await get(`/-/?q=${word}`, token), /No skill or set matches/);
    });

    await t.test(`a ${kind} token gets the same answer for what is hidden as for what is not there`, async () => {
      const absent = 'f'.repeat(64);
      const blank = (text) => text.replace(/[0-9a-f]{8,}/g, 'DIGEST');
      for (const [at, path] of pathsTo(theirs, secret).entries()) {
        assert.match(await get(path), /^200/, path);
        assert.equal(blank(await get(path, token)), blank(await get(pathsTo(absent, absent)[at], token)), path);
      }
    });
  }

  await t.test("a blocked skill's text is on no page, whatever the token", async () => {
    assert.match(await get('/-/?q=about'), /About secret/);
    team.configure(env, `blocked: [sha256:${secret}]`);
    for (const path of [...pathsTo(theirs, secret), '/-/?q=about', `/-/sets/${theirs}/secret`])
      assert.doesNotMatch(await get(path), /About secret/, path);
    assert.match(await get(`/-/sets/${theirs}`), /^404.*This set is blocked/s);
  });
});
