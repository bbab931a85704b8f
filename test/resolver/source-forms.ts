// Gives each form of source to skillmount and to the `skills` CLI, and prints the table in docs/reference/sources.md. As root:
//   npx tsx test/resolver/source-forms.ts <node 22 or later> <the skills package's bin/cli.mjs>
// One local server stands in for every host. It runs in new namespaces, with its own /etc/hosts and only loopback.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { request } from 'node:http';
import { createServer } from 'node:https';
import { networkInterfaces } from 'node:os';
import { dirname } from 'node:path';
import { httpGit } from '../helpers/git-servers.ts';
import { below, npmRegistry, siteFiles, tgzOf, zipOf } from '../helpers/web.ts';
import { createWorld, read, skillText, write } from '../helpers/world.ts';

const [node, cli, isInside] = process.argv.slice(2);
if (!isInside) {
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1), 'inside'];
  process.exit(spawnSync('unshare', ['--net', '--mount', ...again], { stdio: 'inherit' }).status ?? 1);
}
assert.deepEqual(Object.keys(networkInterfaces()), []);
execFileSync('ip', ['link', 'set', 'lo', 'up']);

const cleanups = [];
const world = createWorld({ after: (cleanup) => cleanups.push(cleanup) });
const skill = { 'SKILL.md': skillText('pdf'), 'notes.md': 'notes\n' };
const repository = world.repo('all.git', below('skills/pdf', skill));
world.git(repository, 'tag', 'v1.0.0');
const commit = world.git(repository, 'rev-parse', 'HEAD');
const [zip, tgz] = [zipOf(below('pdf', skill)), await tgzOf(skill)];
write(world.dir, { ...below('folder/pdf', skill), 'pdf.skill': zip });

const git = await httpGit(world);
const registry = await npmRegistry(world);
await registry.publish('@o/r', '1.0.0', below('skills/pdf', skill));
const files = {
  ...siteFiles({ pdf: tgz }, 'new.example.com'),
  ...siteFiles({ pdf: tgz }, 'skills.sh/p/pack'),
  ...below('old.example.com/docs/.well-known/skills', {
    'index.json': JSON.stringify({ skills: [{ name: 'pdf', description: 'd', files: Object.keys(skill) }] }),
    ...below('pdf', skill),
  }),
  ...below('files.example.com', { 'pdf.skill': zip, 'pdf.tar.gz': tgz, download: zip, 'SKILL.md': skill['SKILL.md'] }),
  'github.com/o/r/releases/download/v1.0.0/pdf.zip': zip,
  'raw.githubusercontent.com/o/r/main/skills/pdf/SKILL.md': skill['SKILL.md'],
};

const FORMS = [
  'o/r',
  'o/r/skills/pdf',
  'o/r@pdf',
  'o/r#v1.0.0',
  'o/r@v1.0.0',
  'o/r#<commit>',
  'o/r#<short commit>',
  'github:o/r',
  'vercel-labs/vercel-skills',
  'GH_HOST=enterprise.example.com o/r',
  'gitlab:o/r',
  'https://github.com/o/r/tree/main/skills/pdf',
  'https://github.com/o/r/blob/main/skills/pdf/SKILL.md',
  'https://raw.githubusercontent.com/o/r/main/skills/pdf/SKILL.md',
  'https://gitlab.com/o/r/-/tree/main/skills/pdf',
  'https://dev.azure.com/o/p/_git/r?path=/skills/pdf&version=GBmain',
  'https://bitbucket.org/o/r/src/main/skills/pdf',
  'https://git.example.com/o/r/src/branch/main/skills/pdf',
  'https://git.example.com/o/r.git',
  'https://git.example.com/o/r',
  'https://git.example.com/github.com/o/r/tree/main/skills/pdf',
  'git@github.com:o/r.git',
  'git@github.com:o/r/tree/main/skills/pdf',
  'https://skills.sh/o/r/pdf',
  'https://skills.sh/p/pack',
  'https://new.example.com',
  'https://old.example.com/docs',
  'https://github.com/o/r/releases/download/v1.0.0/pdf.zip',
  'https://files.example.com/pdf.skill',
  'https://files.example.com/pdf.tar.gz',
  'https://files.example.com/download?id=7',
  'https://files.example.com/SKILL.md',
  'npm:@o/r',
  '../folder',
  '../pdf.skill',
];

const hosts = [...new Set(FORMS.flatMap((form) => URL.parse(form)?.hostname || [])), 'enterprise.example.com'];
const [key, certificate] = [world.path('key.pem'), world.path('certificate.pem')];
const subject = ['-subj', '/CN=stand-in', '-addext', `subjectAltName=${hosts.map((host) => `DNS:${host}`)}`];
execFileSync(
  'openssl',
  ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', certificate, ...subject],
  { stdio: 'ignore' },
);
write(world.dir, { hosts: `127.0.0.1 localhost ${hosts.join(' ')}\n` });
execFileSync('mount', ['--bind', world.path('hosts'), '/etc/hosts']);
write(world.user, {
  '.gitconfig': `[user]\nname = Test\nemail = test@example.invalid\n[url "https://github.com/"]\ninsteadOf = git@github.com:\n`,
  '.npmrc': `registry=${registry.url}\n`,
});

const server = createServer({ key: read(key), cert: read(certificate) }, (incoming, response) => {
  const { url, method, headers } = incoming;
  const [, service] = /\/(?:r|agent-skills)(?:\.git)?(\/(info\/refs\?.*|git-upload-pack))$/.exec(url) ?? [];
  const content = files[headers.host + url.split('?')[0]];
  if (!service) return response.writeHead(content ? 200 : 404).end(content);
  const forward = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  incoming.pipe(request(`${git.url}/all.git${service}`, { method, headers }, forward));
}).listen(443, '127.0.0.1');

const env = {
  NODE_EXTRA_CA_CERTS: certificate,
  GIT_SSL_CAINFO: certificate,
  DO_NOT_TRACK: '1',
  PATH: `${dirname(node)}:/usr/bin:/bin`,
};
const tools = [
  (cwd, source, env) => world.run(cwd, ['add', source], { env }),
  (cwd, source, env) => world.start(node, [cli, 'add', source, '--yes', '--agent', 'claude-code'], { cwd, env }).done,
];
console.log('| Source | skillmount | `skills` |\n|---|---|---|');
for (const [row, form] of FORMS.entries()) {
  const [, GH_HOST = '', typed] = /^(?:GH_HOST=(\S+) )?(.*)/.exec(form);
  const source = typed.replace('<commit>', commit).replace('<short commit>', commit.slice(0, 8));
  const results = tools.map(async (add, column) => {
    const project = world.repo(`project-${row}-${column}`);
    await add(project, source, { ...env, GH_HOST });
    const [hasSkill, hasNotes] = Object.keys(skill).map((file) => existsSync(`${project}/.claude/skills/pdf/${file}`));
    return hasNotes ? 'yes' : hasSkill ? '`SKILL.md` alone' : 'no';
  });
  console.log(`| \`${form}\` | ${(await Promise.all(results)).join(' | ')} |`);
}
server.close();
for (const cleanup of cleanups) await cleanup();
