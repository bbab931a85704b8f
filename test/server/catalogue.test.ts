// The catalogue as someone with the machine's token finds their way through it.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { needs } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { BIN, createWorld, read, skills, skillText, write } from '../helpers/world.ts';
import { follow, rowsOf, startBrowser, textOf } from './browser.ts';
import { overwrite, startShare } from './share.ts';

const SOURCE = {
  ...skills('docx'),
  'skills/pdf/SKILL.md': '---\nname: pdf\ndescription: Fills in forms\n---\n# Steps\n\nBe **careful**.\n-- old\n',
  'skills/pdf/run.sh': { executable: '#!/bin/sh\n' },
};
const PLUGIN = {
  '.claude-plugin/plugin.json': '{"name": "kit", "description": "A whole kit"}',
  'hooks/hooks.json': '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "greet"}]}]}}',
  'skills/plan/SKILL.md': '---\nname: plan\ndescription: Writes roadmaps\n---\nThink first.\n',
};

test('in a browser, after placing in two projects', needs('chromium'), async (t) => {
  const world = createWorld(t);
  const { upstream, project } = await world.project(SOURCE);
  const place = async (worktree) => (await world.json(worktree, 'place')).set.slice(7);
  const old = await place(project);
  const commit = world.commit(upstream, {
    'skills/pdf/SKILL.md': SOURCE['skills/pdf/SKILL.md']
      .replace('-- old', '++ new')
      .replace('---\n#', 'allowed-tools: Bash\n---\n#'),
    'skills/pdf/more.sh': { executable: '#!/bin/sh\n' },
  });
  await world.ok(project, 'update --no-place');
  world.commit(project);
  const set = await place(project);
  const feature = world.worktree(project, 'feature');
  await place(feature);
  world.upstream('acme/kit', PLUGIN);
  const billing = world.repo('billing');
  for (const add of ['acme/skills --skill pdf', 'acme/kit --plugin kit'])
    await world.ok(billing, `add ${add} --no-place`);
  world.commit(billing);
  const other = await place(billing);

  const server = await world.serve();
  const page = await (await startBrowser(world))(server.token);
  const open = (path) => page.goto(server.url + path);
  const rowOf = (text) => page.locator('tbody tr', { hasText: text }).innerText();
  const short = (digest) => digest.slice(0, 12);

  await t.test("the home page names each set's project and worktrees, and marks the unused", async () => {
    await open('/');
    assert.match(await rowOf(short(set)), new RegExp(`project\\s+${feature}\\s+${project}\\s+docx, pdf`));
    assert.match(await rowOf(short(other)), new RegExp(`billing\\s+${billing}\\s+kit, pdf`));
    assert.match(await rowOf(short(old)), /unused/);
    world.git(project, 'worktree', 'remove', '--force', feature);
    await page.reload();
    assert.doesNotMatch(await textOf(page), /feature/);
  });

  await t.test('a skill shows its source, ref, commit, executables and rendered instructions', async () => {
    await follow(page, short(set));
    assert.match(await textOf(page, '.facts'), /2 skills, 2 executables/);
    assert.match(await rowOf('pdf'), /Fills in forms.*2 executables/s);
    await page.getByLabel('Filter skills').fill('no such thing');
    assert.ok(await page.getByText('No skills to show').isVisible());
    await page.getByLabel('Filter skills').fill('FORMS');
    assert.deepEqual(await rowsOf(page, 'skills'), ['pdf']);
    await follow(page, 'pdf');
    assert.match(
      await textOf(page, '.facts'),
      new RegExp(`acme/skills.*Ref\\s+main\\s+Commit\\s+${commit}.*2 executables`, 's'),
    );
    assert.deepEqual([await textOf(page, 'article h1'), await textOf(page, 'article strong')], ['Steps', 'careful']);
  });

  await t.test('a plugin shows what it runs, and leads to its skills', async () => {
    await open(`/-/sets/${other}`);
    assert.match(await textOf(page, '.facts'), /1 skill, 1 plugin/);
    await follow(page, 'kit');
    assert.match(await textOf(page), /A whole kit.*SessionStart.*greet.*Writes roadmaps/s);
    await follow(page, 'plan');
    assert.equal(await textOf(page, 'article'), 'Think first.');
  });

  await t.test('the filter finds skills across sets, by a word of the description or by digest', async () => {
    await open('/-/');
    const find = async (words) => {
      await page.getByLabel('Filter sets').fill(words);
      await page.waitForURL((url) => url.searchParams.get('q') === words);
      return [await rowsOf(page, 'skills'), (await rowsOf(page, 'sets')).sort()];
    };
    const digest = /(\w+) docx/.exec(read(world.store, 'index', set))[1];
    assert.deepEqual(await find('FORMS fills'), [['pdf', 'pdf'], [old, set, other].map(short).sort()]);
    assert.deepEqual(await find(`sha256:${digest}`), [['docx'], [old, set].map(short).sort()]);
    assert.deepEqual(await find(`sha256:${other}`), [[], [short(other)]]);
    assert.deepEqual(await find('billing'), [[], [short(other)]]);
    assert.deepEqual(await find('roadmaps'), [['plan'], [short(other)]]);
    await find('"><b>nothing');
    assert.match(await textOf(page), /No skill or set matches “"><b>nothing”/);
  });

  await t.test('the diff of two sets gives a summary, and then the text', async () => {
    await open(`/-/sets/${set}`);
    await page.getByLabel('Compare with').selectOption(old);
    await follow(page, 'Show diff', 'button');
    assert.deepEqual(await rowsOf(page, 'changes'), ['pdf']);
    assert.match(await rowOf('pdf'), /changed.*1 new executable more\.sh.*allowed-tools in SKILL\.md: Bash/s);
    assert.deepEqual(await page.locator('.diff .removed').allInnerTexts(), ['--- old']);
    assert.deepEqual(await page.locator('.diff .added').allInnerTexts(), [
      '+allowed-tools: Bash',
      '+++ new',
      '+#!/bin/sh',
    ]);
    await open(`/-/diff?from=${short(set)}&to=${short(other)}`);
    assert.match(await textOf(page, 'table'), /docx removed.*kit added.*hooks/s);
  });

  await t.test(
    'each command can be copied by keyboard, and works as pasted where there is no home',
    needs('curl'),
    async () => {
      await open(`/-/sets/${set}`);
      await page.getByText('Use this set').press('Enter');
      const copied = [];
      for (const button of await page.locator('.command button').all()) {
        await page.keyboard.press('Tab');
        await page.keyboard.press('Enter');
        await button.getByText('Copied').waitFor();
        copied.push(await page.evaluate('navigator.clipboard.readText()'));
      }
      const [exporting, printing, placing, fetching, unpacking, renamed] = copied;
      const bin = write(world.path('bin'), {
        skillmount: { executable: `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n` },
      });
      const paste = async (lines, home, cwd = world.dir) => {
        const env = { PATH: `${bin}:${world.env.PATH}`, SKILLMOUNT_HOME: home, SKILLMOUNT_SHARE_ONLY: '1' };
        const { status, stdout, stderr } = await world.start('sh', ['-ec', lines.join('\n')], { cwd, env }).done;
        assert.equal(status, 0, stderr);
        return stdout;
      };
      await paste([exporting, unpacking], world.home);
      assert.equal(read(world.dir, `skills-${short(set)}/docx/SKILL.md`), skillText('docx'));
      const token = await paste([printing], world.home);
      await paste([token, fetching], world.path('job'));
      assert.ok(existsSync(world.path('job/store/v1/sets', set)));
      world.git(world.dir, 'clone', '-q', project, 'clone');
      await paste([token, placing], world.path('other-job'), world.path('clone'));
      assert.equal(read(world.dir, 'clone/.claude/skills/docx/SKILL.md'), skillText('docx'));
      assert.equal(renamed, fetching.replace('127.0.0.1', 'host.docker.internal'));
    },
  );

  await t.test(
    'a short digest opens its page, and a dead end gives the reason, the next step and a link home',
    async () => {
      for (const path of [`/-/sets/${set.slice(0, 7)}`, `/-/sets/sha256:${set}`, `/sets/${short(set)}/`]) {
        await open(path);
        assert.equal(await textOf(page, 'h1'), `Set ${short(set)}`);
      }
      await world.ok(world.dir, 'gc --older-than 0s');
      for (const [path, pattern] of [
        [`/-/sets/${old}`, /gc has collected it.*skillmount fetch/s],
        [`/sets/${old}/pdf/SKILL.md`, /gc has collected it/],
        [`/-/sets/${set}/pfd`, /no skill named pfd.*did you mean pdf/s],
        [`/-/sets/${set}/pdf/gone.md`, /pdf has no file gone\.md.*See the files/s],
        ['/-/sets/pdf', /not a digest.*Search for “pdf”/s],
        ['/-/nowhere', /No such page/],
      ]) {
        assert.equal((await open(path)).status(), 404);
        assert.match(await textOf(page), pattern);
        await follow(page, 'See every set');
      }
    },
  );

  await t.test(
    "a damaged SKILL.md gets a notice on the set's page and its own, and its text is not shown",
    async () => {
      overwrite(join(world.store, 'sets', set, 'pdf/SKILL.md'), skillText('tampered'));
      for (const path of ['', '/pdf', '/pdf/SKILL.md']) {
        await open(`/-/sets/${set}${path}`);
        assert.match(await page.getByRole('alert').innerText(), /Damaged.*verify --repair/);
        assert.doesNotMatch(await textOf(page), /tampered/);
      }
    },
  );

  await t.test('the colours follow the system', async () => {
    const background = async (colorScheme) => {
      await page.emulateMedia({ colorScheme });
      return page.evaluate('getComputedStyle(document.body).backgroundColor');
    };
    assert.notEqual(await background('light'), await background('dark'));
  });

  await t.test("the pages' thread does not keep a stopped share running", async () => {
    assert.equal((await server.stop()).status, 0);
  });
});

test('one skill with a damaged index is marked, and the rest of the page is shown', async (t) => {
  const skills = { pdf: { 'SKILL.md': skillText('pdf') }, web: { 'SKILL.md': skillText('web') } };
  const { get, world, set, digests } = await startShare(t, { skills });
  overwrite(join(world.store, 'index', digests.web), '');
  assert.match((await get(`/-/sets/${set}`)).text, /About pdf.*verify --repair.*<\/html>/s);
});

test('many sets come in pages, and a short digest that fits several lists them', async (t) => {
  const files = { 'SKILL.md': skillText('pdf') };
  const { get, world, set } = await startShare(t, { skills: { pdf: files } });
  const sets = [set];
  const twin = () => sets.find((a) => sets.some((b) => a !== b && b.startsWith(a.slice(0, 4))));
  while (sets.length <= 100 || !twin()) sets.push((await cacheSet(world.home, { [`s${sets.length}`]: files })).set);
  const listed = [];
  for (let page = 1; page <= Math.ceil(sets.length / 100); page++)
    listed.push(...Array.from((await get(`/-/?page=${page}`)).text.matchAll(/"\/-\/sets\/(\w+)"/g), ([, set]) => set));
  assert.deepEqual(listed.sort(), sets.toSorted());
  assert.match((await get(`/-/sets/${twin().slice(0, 4)}`)).text, new RegExp(`Several sets.*${twin()}`, 's'));
});
