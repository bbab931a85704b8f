// The limit on a request's body is in test/server/bad-requests.test.ts.
import assert from 'node:assert/strict';
import { readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { listIfExists } from '../../support/files.ts';
import { needs } from '../helpers/needs.ts';
import { createWorld, skillText, write } from '../helpers/world.ts';
import { LONG, measured, times } from './rig.ts';

const MiB = 1024 * 1024;
/** From Node 24 on, V8 reserves this much for code at its start, and the cap counts it. */
const RESERVED = Number.parseInt(process.versions.node, 10) >= 24 ? 512 * MiB : 0;
/** For the command and every program that it starts. */
const CAP = {
  prefix: ['timeout', '-sKILL', '20', 'prlimit', `--data=${512 * MiB + RESERVED}`],
  env: { NODE_OPTIONS: '--max-old-space-size=320' },
};

/** Makes `acme/bomb` from git's objects, since a checkout of it would not fit. Gives the arguments that add it. */
function bomb(world, build) {
  const repo = world.upstream('acme/bomb');
  const put = (mode, type, args, input) => `${mode} ${type} ${world.git(repo, ...args, { input })}`;
  const blob = (mode) => (content) => put(mode, 'blob', ['hash-object', '-w', '--stdin'], content);
  const tree = (entries) =>
    put(
      '040000',
      'tree',
      ['mktree'],
      Object.entries(entries)
        .map(([name, entry]) => `${entry}\t${name}\n`)
        .join(''),
    );
  const file = blob('100644');
  const skill = (entries) => tree({ 'SKILL.md': file('---\ndescription: d\n---\n'), ...entries });
  const root = build({ file, link: blob('120000'), tree, skill }).split(' ')[2];
  world.git(repo, 'update-ref', 'HEAD', world.git(repo, 'commit-tree', '-m', 'bomb', root));
  return 'add acme/bomb --all';
}

function many(count, entry, prefix = 'n') {
  return Object.fromEntries(times(count, (at) => [`${prefix}${at}`, entry]));
}

function nested(depth, wrap, inner) {
  return depth === 0 ? inner : nested(depth - 1, wrap, wrap(inner));
}

/** A plain folder, whose large files are holes. */
function sparse(world, sizes) {
  const folder = write(world.path('source/big'), { 'SKILL.md': skillText('big'), ...many(sizes.length, '') });
  for (const [at, size] of sizes.entries()) truncateSync(join(folder, `n${at}`), size);
  return 'add ../source --all';
}

function frontmatter(world, text) {
  write(world.path('source/big'), { 'SKILL.md': `---\n${text}\n---\n` });
  return 'add ../source --all';
}

function lock(world, text) {
  write(world.path('project'), {
    '.skillmount.yaml': 'version: 1\n',
    '.skillmount.lock.yaml': `version: 1\n${text}\n`,
  });
  return 'list';
}

/** Repeats `piece` to just under this many MiB. */
function filling(mebibytes, piece) {
  return piece.repeat((mebibytes * MiB - 100) / piece.length);
}

const ALIASES = `a0: &a0 x\n${times(12, (at) => `a${at + 1}: &a${at + 1} [${`*a${at}, `.repeat(10)}]`).join('\n')}`;
const pinText = (at) =>
  `  n${at}:\n    source: acme/skills\n    ref: main\n    commit: ${'a'.repeat(40)}\n    path: skills/m${at}\n    renamed_from: m${at}\n    digest: sha256:${'b'.repeat(64)}\n`;

const CASES = {
  'a source of 10,001 skills': [
    /10,000 skills a set/,
    (world) => bomb(world, (git) => git.tree(many(10_001, git.skill()))),
  ],
  'a lock of 10,001 skills': [
    /10,000 skills a set/,
    (world) => lock(world, `skills:\n${times(10_001, pinText).join('')}`),
  ],
  'a skill of 20,001 files': [
    /20,000 files a skill/,
    (world) => bomb(world, (git) => git.skill(many(20_000, git.file('x')))),
  ],
  'a skill of over 512 MiB': [
    /512 MiB a skill/,
    (world) =>
      sparse(
        world,
        times(6, () => 90 * MiB),
      ),
  ],
  'a file of over 100 MiB': [/100 MiB a file/, (world) => sparse(world, [100 * MiB + 1])],
  'a path of 33 segments': [
    /32 path segments/,
    (world) => bomb(world, (git) => git.skill({ d: nested(32, (d) => git.tree({ d }), git.file('x')) })),
  ],
  'a lock of over 16 MiB': [/16 MiB a manifest or lock/, (world) => lock(world, `# ${'x'.repeat(16 * MiB)}`)],
  'a committed manifest of over 16 MiB': [
    /16 MiB a manifest or lock/,
    (world) => world.commit(world.path('project'), { '.skillmount.yaml': '#'.repeat(16 * MiB + 1) }) && 'place',
  ],
  'over 1 MiB of frontmatter': [
    /1 MiB of frontmatter/,
    (world) => frontmatter(world, `description: ${'x'.repeat(MiB)}`),
  ],

  'an alias bomb in a lock': [/aliases cannot be expanded/, (world) => lock(world, ALIASES)],
  'an alias bomb in frontmatter': [/no description/, (world) => frontmatter(world, `${ALIASES}\ndescription: *a12`)],
  'a 16 MiB lock of tiny nodes': [/YAML tokens/, (world) => lock(world, `other: [${filling(16, 'a,')}]`)],
  'a 16 MiB lock of brackets': [/levels of nesting/, (world) => lock(world, `other: ${filling(16, '[')}`)],
  'a lock of long quoted text': [/YAML tokens/, (world) => lock(world, `other: "${filling(16, 'a')}"`)],
  'a lock of empty lines': [/YAML tokens/, (world) => lock(world, filling(16, '\n'))],
  'a lock of mistakes just within the limit': [
    /not valid YAML/,
    (world) => lock(world, `other: [${','.repeat(399_000)}]`),
  ],
  'a lock of nested lists': [/levels of nesting/, (world) => lock(world, `other:\n${'- '.repeat(100_000)}a\nmore: b`)],
  'frontmatter of nested lists': [
    /levels of nesting/,
    (world) => frontmatter(world, `a:\n${'- '.repeat(50_000)}a\nb: c`),
  ],
  'a lock of tiny nodes just within the limit': [
    /must be a mapping/,
    (world) => lock(world, `skills: [${'a,'.repeat(177_000)}]`),
  ],
  'a lock of aliases': [/aliases/, (world) => lock(world, `other: [${times(40_000, (at) => `&a${at} a,*a${at}`)}]`)],
  'frontmatter of tiny nodes': [/YAML tokens/, (world) => frontmatter(world, `other: [${filling(1, 'a,')}`)],
  'frontmatter of tiny lines': [/YAML tokens/, (world) => frontmatter(world, filling(1, 'a: b\n'))],

  'a symlink fan-out': [
    /20,000 files a skill/,
    (world) =>
      bomb(world, ({ tree, link, file, skill }) => {
        const levels = times(12, (at) => [`l${at + 1}`, tree(many(10, link(`../l${at}`)))]);
        return tree({ l0: tree({ x: file('x') }), ...Object.fromEntries(levels), s: skill({ all: link('../l12') }) });
      }),
  ],
  'a symlink fan-out across skills': [
    /500,000 files/,
    (world) =>
      bomb(world, ({ tree, link, file, skill }) =>
        tree({ shared: tree(many(15_000, file('x'))), ...many(5000, skill({ all: link('../shared') })) }),
      ),
  ],
  'one large file in every skill': [
    /4 GiB of skills/,
    (world) => bomb(world, (git) => git.tree(many(500, git.skill({ big: git.file('x'.repeat(10 * MiB)) })))),
  ],
  'a git tree bomb': [
    /500,000 files/,
    (world) => bomb(world, (git) => nested(12, (one) => git.tree(many(10, one)), git.file('x'))),
  ],
  'a git tree bomb of empty folders': [
    /500,000 files/,
    (world) => bomb(world, (git) => nested(12, (one) => git.tree(many(10, one)), git.tree({}))),
  ],
  'a git tree bomb of long paths': [
    /64 MiB of paths/,
    (world) => bomb(world, (git) => nested(30, (one) => git.tree(many(2, one, 'n'.repeat(250))), git.file('x'))),
  ],
};

for (const [name, [refusal, prepare]] of Object.entries(CASES)) {
  test(
    `${name} is refused under a memory cap, and leaves nothing behind`,
    needs('prlimit', 'time', 'timeout'),
    async (t) => {
      const world = createWorld(t);
      const project = world.repo('project');
      const args = prepare(world);
      const files = readdirSync(project);
      const { status, stderr, seconds, megabytes } = await measured(world, project, args, CAP);
      assert.equal(status, 1, stderr.slice(0, 1000));
      assert.match(stderr, refusal);
      assert.match(stderr, /^hint: /m);
      assert.deepEqual(readdirSync(project), files);
      assert.deepEqual(
        ['v1/skills', 'tmp'].flatMap((folder) => listIfExists(join(world.home, 'store', folder))),
        [],
      );
      t.diagnostic(`${seconds} s, ${megabytes} MB`);
      if (LONG) assert.ok(seconds < 10);
    },
  );
}
