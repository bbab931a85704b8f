// A test's own little machine: a temporary HOME, real git, and the built command.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { removeTree } from '../../support/files.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = join(ROOT, 'dist/cli/main.cjs');
/** Some builds of Node need the libraries beside them, so it is moved as a whole. */
export const NODE_PREFIX = join(process.execPath, '../..');

export function skillText(name, body = 'v1') {
  return `---\nname: ${name}\ndescription: About ${name}\n---\n${body}\n`;
}

/** The files of a source with these skills under `skills/`. */
export function skills(...names) {
  return Object.fromEntries(names.map((name) => [`skills/${name}/SKILL.md`, skillText(name)]));
}

/** Writes files. A value is content, `{ executable: content }`, `{ link: target }`, or null to delete. */
export function write(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [name, value] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { recursive: true, force: true });
    if (typeof value === 'string' || Buffer.isBuffer(value)) writeFileSync(path, value);
    else if (value?.link) symlinkSync(value.link, path);
    else if (value) writeFileSync(path, value.executable, { mode: 0o755 });
  }
  return folder;
}

export function read(...parts) {
  return readFileSync(join(...parts), 'utf8');
}

/** Waits until `condition` gives something, and gives that. */
export async function eventually(condition, what = String(condition)) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; ) {
    const value = await condition();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  assert.fail(`never happened: ${what}`);
}

/** `t` is a test's context, or anything else with an `after`. */
export function createWorld(t) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'sm-')));
  chmodSync(dir, 0o755);
  const cleanups = [];
  t.after(async () => {
    for (const cleanup of cleanups.reverse()) await cleanup();
    removeTree(dir);
  });
  const user = write(join(dir, 'user'), {
    // `owner/repo` never leaves this machine.
    '.gitconfig': `[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[url "file://${dir}/github/"]\ninsteadOf = https://github.com/\n[url "file://${dir}/gitlab/"]\ninsteadOf = https://gitlab.com/\n`,
  });
  const home = join(dir, 'home');
  const env = {
    PATH: process.env.PATH,
    HOME: user,
    SKILLMOUNT_HOME: home,
    GIT_CONFIG_NOSYSTEM: '1',
    SKILLS_API_URL: 'http://127.0.0.1:0',
  };

  const world = {
    dir,
    user,
    home,
    env,
    store: join(home, 'store/v1'),
    path: (...parts) => join(dir, ...parts),
    /** Runs before the folder is removed, latest first. */
    onCleanup: (cleanup) => cleanups.push(cleanup),

    /** Starts a program. It is killed at the end of the test if it is still running. */
    start(program, args, options = {}) {
      const child = spawn(program, args, { cwd: dir, ...options, env: { ...env, ...options.env } });
      const running = { child, stdout: '', stderr: '' };
      child.stdout?.setEncoding('utf8').on('data', (text) => {
        running.stdout += text;
      });
      child.stderr?.setEncoding('utf8').on('data', (text) => {
        running.stderr += text;
      });
      running.done = new Promise((resolve, reject) => {
        child
          .on('error', reject)
          .on('close', (status, signal) => resolve({ status, signal, stdout: running.stdout, stderr: running.stderr }));
      });
      running.stop = (signal = 'SIGTERM') => {
        child.kill(signal);
        return running.done;
      };
      const exited = new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
      cleanups.push(async () => {
        child.kill();
        const timer = setTimeout(() => child.kill('SIGKILL'), 3000);
        await exited;
        clearTimeout(timer);
        for (const stream of child.stdio) stream?.destroy();
      });
      return running;
    },

    /** Starts the built command. `args` is a list, or a string to split at spaces. */
    launch(cwd, args, options = {}) {
      return world.start(process.execPath, [BIN, ...(Array.isArray(args) ? args : args.split(' '))], {
        cwd,
        ...options,
      });
    },
    run: (cwd, args, options) => world.launch(cwd, args, options).done,
    /** Runs the command, which must succeed. */
    async ok(cwd, args, options) {
      const result = await world.run(cwd, args, options);
      assert.equal(result.status, 0, `skillmount ${args}\n${result.stdout}${result.stderr}`);
      return result;
    },
    async json(cwd, args, options) {
      const { stdout } = await world.ok(cwd, ['--json', ...(Array.isArray(args) ? args : args.split(' '))], options);
      return JSON.parse(stdout);
    },
    /** Runs the command, which must fail with a hint and a message that matches. */
    async fails(cwd, args, pattern, { status = 1, ...options } = {}) {
      const result = await world.run(cwd, args, options);
      assert.equal(result.status, status, `skillmount ${args}\n${result.stdout}${result.stderr}`);
      assert.match(result.stderr, pattern);
      assert.match(result.stderr, /^hint: /m);
      return result;
    },

    git(cwd, ...args) {
      const input = typeof args.at(-1) === 'object' ? args.pop().input : undefined;
      const result = spawnSync('git', args, { cwd, env, input, encoding: 'utf8' });
      assert.equal(result.status, 0, `git ${args.join(' ')}\n${result.stderr}`);
      return result.stdout.trim();
    },
    /** Writes `files`, commits everything, and gives the commit. */
    commit(repo, files = {}) {
      write(repo, files);
      world.git(repo, 'add', '-A');
      world.git(repo, 'commit', '-q', '--allow-empty', '-m', 'change');
      return world.git(repo, 'rev-parse', 'HEAD');
    },
    repo(name, files = { 'README.md': 'hello\n' }) {
      const repo = write(join(dir, name), {});
      world.git(repo, 'init', '-q');
      world.commit(repo, files);
      return repo;
    },
    /** A repository that stands in for `owner/repo` on GitHub. */
    upstream: (shorthand, files) => world.repo(`github/${shorthand}.git`, files),
    worktree(repo, name) {
      world.git(repo, 'worktree', 'add', '-q', '--detach', join(dir, name));
      return join(dir, name);
    },
    /** A project that has every skill of `files` pinned from `acme/skills`, and committed. */
    async project(files = skills('pdf', 'docx')) {
      const upstream = world.upstream('acme/skills', files);
      const project = world.repo('project');
      await world.ok(project, 'add acme/skills --all --no-place');
      world.commit(project);
      return { upstream, project };
    },
    /** What `git add -A` would see. */
    changes: (worktree) => world.git(worktree, 'status', '--porcelain', '--untracked-files=all'),

    /** Starts the share on a free port. */
    async serve(args = [], options = {}) {
      const listen = args.includes('--listen') ? [] : ['--listen', '127.0.0.1:0'];
      const server = world.launch(dir, ['serve', '--json', ...listen, ...args], options);
      await eventually(() => server.stdout.includes('\n') || server.child.exitCode !== null, 'serve printed a line');
      assert.equal(server.child.exitCode, null, server.stderr);
      const token = (await world.ok(dir, 'token', options)).stdout.trim();
      return Object.assign(server, { url: JSON.parse(server.stdout).url, token });
    },
  };
  return world;
}
