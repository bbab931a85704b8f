// Runs a tool in a project before and after `place`, as an ordinary user, and demands the same result.
import assert from 'node:assert/strict';
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { needs } from '../helpers/needs.ts';
import { BIN, createWorld, skills, skillText } from '../helpers/world.ts';
import { TOOLS_BIN } from './tools.ts';

/** Root may write anywhere, which hides faults. In a user namespace it is user 1000, and file modes bind it. */
const AS_USER = process.getuid() === 0 ? ['unshare', '--map-user=1000', '--map-group=1000'] : [];

export const ADD = 'add acme/skills --all';

const WRITABLE = "a writable skill and pi's extension";

/** The files that a project commits, which decide how skills are linked and hidden in it. */
export const LAYOUTS = {
  'one link for the folder': {},
  'one link per skill': { '.claude/skills/house-style/SKILL.md': skillText('house-style') },
  'a committed .claude/.gitignore': { '.claude/.gitignore': '/notes\n' },
  [WRITABLE]: { '.skillmount.yaml': 'version: 2\nagents: [claude-code, pi]\nwritable: [pdf]\n' },
};

/** Each file changes the result of a tool that walks into the skill. */
const SKILLS = {
  ...skills('pdf', 'docx'),
  'skills/pdf/scripts/types.ts': 'export const pages: number = "many";\n',
  'skills/pdf/scripts/lint.js': 'debugger;\n',
  'skills/pdf/scripts/fill.test.js': 'throw new Error("a test of the skill was run");\n',
  'skills/pdf/scripts/fill.py': 'print("fill")\n',
  'skills/pdf/index.html': '<p class="bg-fuchsia-950">form</p>\n',
};

/**
 * One test for each layout. `observe` gives what the tool does, which must match `expected` before anything is placed,
 * so that a tool that never ran cannot pass.
 */
export function compare(claim, { files = {}, requires = [], prepare = undefined, observe, expected }) {
  for (const [layout, own] of Object.entries(LAYOUTS)) {
    test(`${claim}, with ${layout}`, needs(...requires), async (t) => {
      const scene = await createScene(t, { ...own, ...files });
      await prepare?.(scene);
      const before = await observe(scene);
      assert.match(before, expected);
      await scene.skillmount('place');
      const link = ['one link per skill', WRITABLE].includes(layout) ? '.claude/skills/pdf' : '.claude/skills';
      assert.ok(lstatSync(join(scene.project, link)).isSymbolicLink());
      assert.equal(await observe(scene), before);
    });
  }
}

/** A project with `files` and two pins, all committed, and ways to run programs in it. */
export async function createScene(t, files, programs = TOOLS_BIN) {
  const world = createWorld(t);
  Object.assign(world.env, { PATH: `${programs}:${world.env.PATH}`, NO_COLOR: '1', npm_config_offline: 'true' });
  world.upstream('acme/skills', SKILLS);
  const project = world.repo('project', { 'README.md': 'hello\n', ...files });
  const scene = {
    world,
    project,
    /** Runs a program, which must succeed, and gives its output. `command` is a list, or a string to split at spaces. */
    async run(command, options = {}) {
      const [program, ...args] = [...AS_USER, ...(Array.isArray(command) ? command : command.split(' '))];
      const stdio = ['ignore', 'pipe', 'pipe'];
      const { status, stdout, stderr } = await world.start(program, args, { cwd: project, stdio, ...options }).done;
      assert.equal(status, 0, `${command}\n${stdout}${stderr}`);
      return stdout;
    },
    skillmount: (args, options) => scene.run([process.execPath, BIN, ...args.split(' ')], options),
  };
  await scene.skillmount(ADD);
  world.commit(project);
  // `add` may have placed its result, and the comparison starts from a project without it.
  await scene.skillmount('unplace');
  return scene;
}
