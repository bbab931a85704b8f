// Real git servers on loopback. Each serves the repositories under a world's folder.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { tool } from './needs.ts';
import { read, write } from './world.ts';

/** Listens on a free port until the world ends, and gives `host:port`. */
export async function listen(world, server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  world.onCleanup(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return `127.0.0.1:${server.address().port}`;
}

/** Accepts connections and never says a word. */
export function silentServer(world) {
  return listen(world, createServer());
}

/** Writes `chunk` again and again, for as long as the other side reads. */
export function forever(stream, chunk) {
  const pour = () => {
    while (stream.write(chunk));
  };
  stream.on('drain', pour);
  pour();
}

/**
 * `git http-backend`. By default it is what a forge runs: protocol v2, filters, and any object on request.
 * `auth` is `user:password`. `intercept` sees each request first, and returns true if it has dealt with it.
 * `hold` stops sending `after` so many bytes, `until` a promise is resolved.
 */
export async function httpGit(world, { auth, v0 = false, filter = true, anyObject = true, intercept, hold } = {}) {
  const seen = { bytes: 0, fetches: 0 };
  const server = createHttpServer((request, response) => {
    if (intercept?.(request, response)) return;
    if (auth && request.headers.authorization !== `Basic ${btoa(auth)}`) {
      response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
      return;
    }
    const url = new URL(request.url, 'http://host');
    const settings = ['-c', `uploadpack.allowFilter=${filter}`, '-c', `uploadpack.allowAnySHA1InWant=${anyObject}`];
    const child = spawn('git', [...settings, 'http-backend'], { env: cgiVariables(request, url) });
    request.pipe(child.stdin.on('error', () => {}));
    response.on('close', () => child.kill());
    let head = Buffer.alloc(0);
    child.stdout.on('end', () => response.end());
    child.stdout.on('data', (chunk) => {
      seen.bytes += chunk.length;
      if (seen.bytes > hold?.after) {
        child.stdout.pause();
        hold.until.then(() => child.stdout.resume());
      }
      if (response.headersSent) return send(chunk);
      head = Buffer.concat([head, chunk]);
      const end = head.indexOf('\r\n\r\n');
      if (end < 0) return;
      const lines = head.subarray(0, end).toString().split('\r\n');
      const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
      response.writeHead(Number.parseInt(Status, 10), headers);
      send(head.subarray(end + 4));
    });
    let isPack = false;
    function send(chunk) {
      if (!isPack && chunk.includes('PACK')) [isPack, seen.fetches] = [true, seen.fetches + 1];
      response.write(chunk);
    }
  });

  function cgiVariables({ method, headers }, url) {
    return {
      ...world.env,
      GIT_PROJECT_ROOT: world.dir,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: v0 ? undefined : headers['git-protocol'],
      REQUEST_METHOD: method,
      PATH_INFO: decodeURIComponent(url.pathname),
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: headers['content-type'],
      HTTP_CONTENT_ENCODING: headers['content-encoding'],
    };
  }

  const host = await listen(world, server);
  return Object.assign(seen, { host, url: `http://${host}` });
}

/** `git daemon`. With `v0` it is as old servers are: no filters unless asked for, and only the tips of refs. */
export async function gitDaemon(world, { v0 = false, filter = false } = {}) {
  if (v0) world.git(world.dir, 'config', '--global', 'protocol.version', '0');
  const daemon = ['daemon', '--inetd', '--export-all', '--log-destination=none', `--base-path=${world.dir}`];
  return `git://${await inetd(world, 'git', ['-c', `uploadpack.allowFilter=${filter}`, ...daemon])}`;
}

/**
 * OpenSSH's sshd, for the current user. It accepts the keys `good` and `locked`, which has a passphrase, and not
 * `stranger`. `withKey(name)` is the environment in which git uses one, and reaches the server as `forge`.
 */
export async function sshGit(world) {
  const folder = write(world.path('ssh'), {});
  const keygen = (name, passphrase = '') => {
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', passphrase, '-f', `${folder}/${name}`]);
    return read(folder, `${name}.pub`);
  };
  keygen('stranger');
  write(folder, {
    known_hosts: `forge ${keygen('host')}`,
    authorized_keys: keygen('good') + keygen('locked', 'passphrase'),
    sshd_config: `HostKey ${folder}/host\nAuthorizedKeysFile ${folder}/authorized_keys\nStrictModes no\nUsePAM no\nPermitUserRC no\nSetEnv HOME=${world.user}\n`,
  });
  // sshd wants its empty chroot when it runs as root, and only a service manager makes that.
  if (userInfo().uid === 0) mkdirSync('/run/sshd', { recursive: true });
  const host = await inetd(world, tool('sshd'), ['-i', '-E', `${folder}/log`, '-f', `${folder}/sshd_config`]);
  const withKey = (name, hosts = 'known_hosts') => {
    write(folder, {
      [`${name}.config`]: `HostName 127.0.0.1\nPort ${host.split(':')[1]}\nHostKeyAlias forge\nIdentityFile ${folder}/${name}\nIdentitiesOnly yes\nUserKnownHostsFile ${folder}/${hosts}\n`,
    });
    return { GIT_SSH_COMMAND: `ssh -F ${folder}/${name}.config` };
  };
  return { host, user: userInfo().username, withKey };
}

/** Runs a program for each connection, so that there is no port to guess. */
function inetd(world, program, args) {
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    world.start(program, args, { stdio: [socket, socket, 'ignore'] }).done.then(() => socket.destroy());
  });
  return listen(world, server);
}
