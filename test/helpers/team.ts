// A team: a private git server, a share that alone has its password, and jobs that each start with an empty home.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { httpGit } from './git-servers.ts';
import { createWorld, skills, write } from './world.ts';

const LOGIN = 'robot:s3cret';

/** The server has `red/skills` with pdf and docx, and `blue/skills` with secret. */
export async function createTeam(t, { intercept, sources } = {}) {
  const world = createWorld(t);
  const requests = [];
  const noting = (request, response) => {
    requests.push(request);
    return intercept?.(request, response);
  };
  const git = await httpGit(world, { auth: LOGIN, intercept: noting });
  const all = sources ?? { 'red/skills': skills('pdf', 'docx'), 'blue/skills': skills('secret') };
  for (const [name, files] of Object.entries(all)) world.repo(name, files);
  let homes = 0;

  const team = {
    world,
    git,
    requests,
    /** The environment of a machine with a home and settings of its own. */
    machine(name = `machine-${homes++}`, env = {}) {
      return { SKILLMOUNT_HOME: world.path(name, 'home'), XDG_CONFIG_HOME: world.path(name, 'config'), ...env };
    },
    withLogin: {
      GIT_CONFIG_COUNT: '1',
      GIT_CONFIG_KEY_0: `http.${git.url}.extraHeader`,
      GIT_CONFIG_VALUE_0: `Authorization: Basic ${btoa(LOGIN)}`,
    },
    configure: (env, text) => write(env.XDG_CONFIG_HOME, { 'skillmount/config.yaml': text }),

    /** A committed project. Each of `adds` is a repository of the server and the flags to add it with. */
    async project(name, ...adds) {
      const project = world.repo(name);
      const env = team.machine('author', team.withLogin);
      for (const add of adds) await world.ok(project, `add ${git.url}/${add} --no-place`, { env });
      world.commit(project);
      return project;
    },
    lockOf: (project) => readFileSync(join(project, '.skillmount.lock.yaml'), 'utf8'),
    /** Commits an edit of both of the project's files. */
    rewrite(project, from, to) {
      const edit = (name) => [name, readFileSync(join(project, name), 'utf8').replaceAll(from, to)];
      world.commit(project, Object.fromEntries(['.skillmount.yaml', '.skillmount.lock.yaml'].map(edit)));
    },

    async share(args = ['--pull', git.host], env = team.machine(undefined, team.withLogin)) {
      const server = await world.serve(args, { env });
      const mint = async (flags) => (await world.ok(world.dir, `token ${flags}`, { env })).stdout.trim();
      const ask = (path, token = server.token, init = {}) =>
        fetch(server.url + path, { ...init, headers: { authorization: `Bearer ${token}`, ...init.headers } });
      const post = async (body, token, headers) => {
        const response = await ask('/-/sets', token, { method: 'POST', body, headers });
        return { ...(await response.json()), status: response.status };
      };
      /** The options for a command of a new job that uses this share. */
      const job = (token = server.token, more = {}) => ({
        env: team.machine(undefined, { SKILLMOUNT_FROM: server.url, SKILLMOUNT_TOKEN: token, ...more }),
      });
      return Object.assign(server, { env, mint, ask, post, job });
    },
  };
  return team;
}

export function digestIn(lock, name) {
  return new RegExp(`  ${name}:\\n(?:    .*\\n)*?    digest: sha256:(\\w+)`).exec(lock)[1];
}
