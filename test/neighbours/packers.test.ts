import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../helpers/needs.ts';
import { createWorld, read, skills, write } from '../helpers/world.ts';
import { compare, createScene } from './compare.ts';

const PACKAGE = '{ "name": "app", "version": "1.0.0" }\n';
const PYPROJECT = `[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project] # the app
name = "app"
version = "1.0"
`;
const SDIST = '[tool.hatch.build.targets.sdist]\n';
const PYTHON = { 'pyproject.toml': PYPROJECT, 'app/__init__.py': '\n', 'app/secret.txt': '\n' };

async function npmPack({ run }) {
  const [{ files }] = JSON.parse(await run('npm pack --dry-run --json'));
  return files.map(({ path }) => path).join('\n');
}

async function sdist({ run, world }) {
  await run(`hatchling build -t sdist -d ${world.path('out')}`);
  return run(`tar -tzf ${world.path('out/app-1.0.tar.gz')}`);
}

compare('npm packs the same files', { files: { 'package.json': PACKAGE }, observe: npmPack, expected: /README/ });

compare("hatchling's sdist holds the same files", {
  files: PYTHON,
  requires: ['hatchling'],
  observe: sdist,
  expected: /app\/__init__\.py/,
});

for (const [setup, files] of [
  ['a .ignore of its own beside the link', { '.claude/.ignore': 'notes' }],
  ['a .npmignore beside the link', { '.claude/.npmignore': 'notes' }],
  [
    '`files` that lists .claude',
    { 'package.json': '{"name":"a","version":"1.0.0","files":[".claude"]}', '.claude/.gitignore': 'x\n' },
  ],
  ['.claude as a link to a folder with a .gitignore', { '.claude': { link: 'ai' }, 'ai/.gitignore': 'x\n' }],
]) {
  test(`npm packs nothing that is placed, with ${setup}`, async (t) => {
    const scene = await createScene(t, { 'package.json': PACKAGE, ...files });
    const before = await npmPack(scene);
    await scene.skillmount('place');
    assert.equal(await npmPack(scene), before);
  });
}

const KEEP_SECRET = 'exclude = ["secret.txt"]';
for (const [setup, files] of Object.entries({
  'a list of its own': { 'pyproject.toml': `${PYPROJECT}${SDIST}${KEEP_SECRET} # mine\n` },
  'a list for every target': { 'pyproject.toml': `${PYPROJECT}[tool.hatch.build]\n${KEEP_SECRET}` },
  'a dotted key': { 'pyproject.toml': `${PYPROJECT}[tool.hatch]\nbuild.targets.sdist.${KEEP_SECRET}\n` },
  'patterns that match anywhere': { 'pyproject.toml': `${PYPROJECT}${SDIST}include = ["*.py", "*.md"]\n` },
  'hatch.toml': { 'hatch.toml': `[build.targets.sdist]\n${KEEP_SECRET}\n` },
})) {
  test(`hatchling keeps its own rules and the committed skills, with ${setup}`, needs('hatchling'), async (t) => {
    const scene = await createScene(t, { ...PYTHON, '.claude/skills/mine/SKILL.md': 'mine\n', ...files });
    await scene.skillmount('place');
    const listed = await sdist(scene);
    assert.match(listed, /\.claude\/skills\/mine\/SKILL\.md/);
    assert.doesNotMatch(listed, /secret|pdf|settings|\.ignore/);
  });
}

test('hatchling packs no skill where .claude/skills is a committed link', needs('hatchling'), async (t) => {
  const links = { '.claude/skills': { link: '../.agents/skills' }, '.agents/skills/mine/SKILL.md': 'mine\n' };
  const scene = await createScene(t, { ...PYTHON, ...links });
  const before = await sdist(scene);
  await scene.skillmount('place');
  assert.equal(await sdist(scene), before);
});

test('add and import say which file they edited, once, and keep its BOM, line ends and comments', async (t) => {
  const world = createWorld(t);
  world.upstream('acme/skills', skills('pdf'));
  const saved = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
  const files = { 'pyproject.toml': saved(PYPROJECT), '.claude/.gitignore': saved('# mine\n/notes') };
  const lock = JSON.stringify({ version: 1, skills: { pdf: { source: 'acme/skills', sourceType: 'github' } } });
  for (const [name, command] of Object.entries({ added: 'add acme/skills', imported: 'import' })) {
    const project = world.repo(name, { ...files, 'package.json': saved(PACKAGE), 'skills-lock.json': lock });
    assert.match((await world.ok(project, command)).stdout, /edited \.claude\/\.gitignore.*\nedited pyproject\.toml/);
    for (const [file, text] of Object.entries(files)) {
      assert.ok(read(project, file).startsWith(`${text}\r\n`));
      assert.doesNotMatch(read(project, file), /[^\r]\n/);
    }
    assert.deepEqual((await world.json(project, command)).excludedIn, []);
  }
});

test('doctor fails while a packer lacks its rules, and adding a pinned skill again writes them', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.commit(project, { ...PYTHON, 'package.json': PACKAGE, '.claude/.gitignore': '/notes\n' });
  await world.ok(project, 'place');
  const { status, stdout } = await world.run(project, 'doctor');
  assert.equal(status, 1);
  assert.match(stdout, /npm would publish .*settings\.local\.json.*hatchling's sdist would publish/s);
  await world.ok(project, 'add acme/skills --skill pdf');
  await world.ok(project, 'doctor');
});

test('add edits nothing where no packer would publish what is placed', async (t) => {
  const world = createWorld(t);
  world.upstream('acme/skills', skills('pdf'));
  for (const [index, files] of [
    { 'package.json': PACKAGE },
    { 'package.json': '{ "files": ["./dist"] }', '.claude/.gitignore': 'x\n' },
    { 'package.json': PACKAGE, '.claude/.gitignore': '*\n!.gitignore\n' },
    { 'pyproject.toml': PYPROJECT.replace('hatchling.build', 'flit_core.buildapi') },
    { 'pyproject.toml': PYPROJECT, '.gitignore': '.claude/\n' },
    { 'pyproject.toml': `${PYPROJECT}${SDIST}only-include = ["app"]\n` },
    { 'pyproject.toml': `${PYPROJECT}${SDIST}include = ["/app", "src/app"]\n` },
    { 'pyproject.toml': '[broken' },
  ].entries()) {
    const { excludedIn } = await world.json(world.repo(`project-${index}`, files), 'add acme/skills');
    assert.deepEqual(excludedIn, [], JSON.stringify(files));
  }
});

test('add gives the rules to write by hand where the file is a link, or the table is inline', async (t) => {
  const world = createWorld(t);
  world.upstream('acme/skills', skills('pdf'));
  const outside = write(world.path('outside'), { 'pyproject.toml': PYPROJECT });
  const inline = `${PYPROJECT}[tool.hatch.build]\ntargets = { sdist = {} }\n`;
  for (const [name, content] of Object.entries({ inline, linked: { link: `${outside}/pyproject.toml` } })) {
    const project = world.repo(name, { 'pyproject.toml': content });
    const before = read(project, 'pyproject.toml');
    assert.match((await world.ok(project, 'add acme/skills')).stderr, /add \[.*"\/\.claude\/skills\/\*"\] to exclude/);
    assert.equal(read(project, 'pyproject.toml'), before);
  }
});
