import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'yaml';
import { read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, cached, MANIFEST, names, pins, setUp } from './pinned.ts';

const at = (...folders) =>
  Object.fromEntries(folders.map((folder) => [`${folder}/SKILL.md`, skillText(folder.split('/').at(-1), folder)]));
const paths = (project) => Object.values(pins(project)).map(({ path }) => path);
const add = (world, project, flags) => world.ok(project, `add acme/skills --no-place ${flags}`);

test('--all leaves out internal skills and fixtures, which stay within reach', async (t) => {
  const { world, project } = setUp(t, {
    ...at('plugins/p/skills/pdf', 'skills/test/unit', 'skills/test-runner', 'skills/evals'),
    ...at('tests/pdf', 'src/__fixtures__/fake', 'pkg/testdata/skills/data', 'node_modules/x/dep'),
    'tests/broken/SKILL.md': 'no frontmatter',
    'skills/wip/SKILL.md': '---\nname: wip\ndescription: d\nmetadata:\n  internal: true\n---\n',
  });
  const { stderr } = await add(world, project, '--all');
  assert.deepEqual(paths(project), ['skills/evals', 'plugins/p/skills/pdf', 'skills/test-runner', 'skills/test/unit']);
  assert.match(stderr, /^warning: left out 4 skills [^\n]*wip \(internal\)[^\n]*\n$/);
  assert.match((await add(world, project, '--list')).stdout, /^fake +\(fixture: src\/__fixtures__\/fake\)/m);
  await add(world, project, '--skill wip fake');
  await add(world, project, '--path pkg/testdata --all');
  assert.deepEqual(names(project), ['data', 'evals', 'fake', 'pdf', 'test-runner', 'unit', 'wip']);
});

test('a source that ships nothing says how to take a skill all the same', async (t) => {
  const { world, project } = setUp(t, at('tests/fixtures/a'));
  await world.fails(project, 'add acme/skills --all', /test fixtures: a\nhint: .*--skill/);
});

test("--all takes what a plugin's manifest lists, and not its authors' own tools", async (t) => {
  const all = at('skills/good/a', 'skills/drafts/b', 'skills/c', '.claude/skills/release');
  const cases = [
    ['plugin.json', { name: 'p', skills: ['./skills/good/a'] }, ['a', 'c']],
    ['plugin.json', { name: 'p' }, ['a', 'b', 'c']],
    ['marketplace.json', { plugins: [{ name: 'p', source: './', skills: ['./skills/good'] }] }, ['a']],
    ['marketplace.json', { plugins: [{ name: 'p', source: './skills/c', skills: './' }] }, ['a', 'b', 'c']],
    ['marketplace.json', undefined, ['a', 'b', 'c', 'release']],
  ];
  const { world, upstream } = setUp(t, all);
  for (const [index, [file, manifest, expected]] of cases.entries()) {
    world.commit(upstream, { '.claude-plugin': null, [`.claude-plugin/${file}`]: JSON.stringify(manifest) ?? '{' });
    const project = world.repo(`project-${index}`);
    await add(world, project, '--all');
    assert.deepEqual(names(project), expected, JSON.stringify(manifest));
  }
});

test('a skill that the README presents is shipped, though the manifest has forgotten it', async (t) => {
  const { world, project } = setUp(t, {
    ...skills('listed', 'forgotten', 'draft'),
    '.claude-plugin/marketplace.json': '{"plugins": [{"name": "p", "source": "./", "skills": ["./skills/listed"]}]}',
    'README.md': 'This is a draft of our skills.\r\n\r\n| **forgotten** | Debugging |\r\n',
  });
  await add(world, project, '--all');
  assert.deepEqual(names(project), ['forgotten', 'listed']);
});

test("of one build for each agent, the project's is taken, and --agent adds to the project's agents", async (t) => {
  const { world } = setUp(t, at(...['.agent', '.agents', '.claude', '.gemini', 'src'].map((top) => `${top}/skills/x`)));
  const cases = { 'claude-code': '.claude', 'gemini-cli': '.gemini', codex: '.agents', pi: 'src', 'codex,pi': 'src' };
  for (const [agents, top] of Object.entries(cases)) {
    const project = world.repo(`for-${agents}`);
    assert.equal((await add(world, project, `--agent ${agents}`)).stderr, '');
    assert.deepEqual(paths(project), [`${top}/skills/x`]);
    assert.deepEqual(parse(read(project, MANIFEST)).agents, agents.split(','));
  }
  await add(world, world.path('for-pi'), '--agent codex');
  assert.deepEqual(parse(read(world.path('for-pi'), MANIFEST)).agents, ['pi', 'codex']);
  await world.fails(world.path('for-pi'), 'add acme/skills --agent codx', /did you mean codex/, { status: 2 });
});

test('add says what a skill lacks, with a line that brings it', async (t) => {
  const bodies = {
    sibling: 'See [forms](../pdf/SKILL.md), then run /docx.',
    root: `Run \${CLAUDE_PLUGIN_ROOT}/scripts/go.sh`,
    call: 'Use kit:pdf next.',
    agent: 'Ask the `critic` agent.',
    shared: 'Read ../../scripts/go.sh.',
    outside: 'Read ../../../docs/guide.md first.',
    whole: 'Read ./notes.md, ../missing.md, src/app.ts and https://example.invalid/pdf. Make a pdf and/or docx.',
  };
  const { world } = setUp(t, {
    '.claude-plugin/marketplace.json': JSON.stringify({ plugins: [{ name: 'kit', source: './kit' }] }),
    ...Object.fromEntries(
      Object.entries(bodies).map(([name, body]) => [`kit/skills/${name}/SKILL.md`, skillText(name, body)]),
    ),
    ...at('kit/skills/pdf', 'kit/skills/docx'),
    ...{ 'kit/scripts/go.sh': '', 'kit/agents/critic.md': '', 'docs/guide.md': '', 'kit/skills/whole/notes.md': '' },
  });
  const expected = {
    sibling: /refers to \.\.\/pdf\/SKILL\.md, sibling names the skill docx; .*: skillmount add .* --skill pdf docx\n$/,
    root: /uses \$\{CLAUDE_PLUGIN_ROOT\}\/scripts\/go\.sh; .* --plugin kit\n$/,
    call: /calls kit:pdf; .* --plugin kit\n$/,
    agent: /calls the agent critic; .* --plugin kit\n$/,
    shared: /refers to \.\.\/\.\.\/scripts\/go\.sh; .* --plugin kit\n$/,
    outside: /refers to \S+guide\.md; a pin holds only its own folder/,
    whole: /^$/,
    'sibling pdf docx': /^$/,
  };
  for (const [index, [chosen, pattern]] of Object.entries(expected).entries()) {
    const project = world.repo(`project-${index}`);
    const { stderr } = await add(world, project, `--skill ${chosen}`);
    assert.match(stderr, pattern);
    if (index < 2) await world.ok(project, /run: skillmount (.*)/.exec(stderr)[1]);
  }
});

test("add and update name each skill that one of the project's agents drops, and change no byte", async (t) => {
  const long = 'n'.repeat(65);
  const cases = {
    wordy: [`---\nname: wordy\ndescription: ${'x'.repeat(1025)}\n---\n`, 'github-copilot'],
    [long]: [skillText(long), 'codex and github-copilot'],
    colon: ['---\nname: colon\ndescription: Use when: x\n---\n', 'github-copilot and pi'],
    blank: [`\n${skillText('blank')}`, 'codex and gemini-cli and github-copilot and pi'],
    bom: [`\ufeff${skillText('bom')}`, 'codex'],
    nameless: ['---\ndescription: d\n---\n', 'gemini-cli'],
    twice: ['---\nname: twice\ndescription: d\nx: 1\nx: 2\n---\n', 'pi'],
    hint: ['---\nname: hint\ndescription: d\nargument-hint: [a] [b]\n---\n', 'pi'],
  };
  const files = Object.entries(cases).map(([name, [text]]) => [`skills/${name}/SKILL.md`, text]);
  const { world, upstream, project } = setUp(t, { ...Object.fromEntries(files), ...skills('fine') });
  const dropped = ({ stderr }) =>
    Object.fromEntries(Array.from(stderr.matchAll(/: (.*) will not load (\w+)/g), ([, by, name]) => [name, by]));
  assert.deepEqual(dropped(await add(world, project, '--all')), {});
  assert.deepEqual(
    dropped(await add(world, project, '--all --agent claude-code codex gemini-cli github-copilot pi')),
    Object.fromEntries(Object.entries(cases).map(([name, [, by]]) => [name, by])),
  );
  assert.equal(read(cached(world, project, 'bom'), 'SKILL.md'), cases.bom[0]);
  world.commit(upstream, { 'skills/fine/SKILL.md': `\ufeff${skillText('fine')}` });
  assert.equal(dropped(await world.ok(project, 'update --no-place')).fine, 'codex');
});

test('a folder that skillmount places into is refused as a source, however it is named', async (t) => {
  const { world, project } = setUp(t);
  world.commit(project, at('.claude/skills/mine', 'shared/theirs', '.pi/skills/other'));
  write(project, { '.agents/skills': { link: '../shared' } });
  for (const words of [
    './.claude/skills',
    `${project}/.claude/skills/mine`,
    '. --path .claude',
    '. --all',
    './shared --agent codex',
  ])
    await world.fails(project, `add ${words}`, /skills is where skillmount places skills/);
  assert.deepEqual(bothFiles(project), [false, false]);
  await world.ok(project, 'add ./.pi/skills');
  await world.fails(project, 'add ./.claude/skills/other --as x', /is where skillmount places/);
});
