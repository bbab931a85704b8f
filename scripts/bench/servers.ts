// The share and its peers, each serving the same store. Only the share checks a token.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import type { Source } from './corpus.ts';
import { cacheOf, OURS } from './installers.ts';
import {
  type Command,
  exec,
  git,
  lacking,
  newFolder,
  newUser,
  PATH,
  type Shell,
  SKILLMOUNT,
  skillmount,
  startDaemon,
  writeFile,
} from './lab.ts';

const DAV_EXT = '/usr/lib/nginx/modules/ngx_http_dav_ext_module.so';

/** A user whose cache holds the sets to serve. */
export interface Host {
  shell: Shell;
  store: string;
  token: string;
}

export interface Server {
  name: string;
  skip?: string;
  command(host: Host, address: string): Command;
}

export interface Running {
  url: string;
  token: string;
  stop(): Promise<void>;
}

export const SHARE: Server = {
  name: OURS.name,
  command: (_, address) => [...SKILLMOUNT, 'serve', '--listen', address],
};

export const NGINX: Server = {
  name: 'nginx',
  skip: lacking('nginx', DAV_EXT),
  command({ store }, address) {
    const folder = newFolder();
    return ['nginx', '-p', folder, '-c', writeFile(join(folder, 'nginx.conf'), nginxSettings(store, address))];
  },
};

export const RCLONE: Server = {
  name: 'rclone',
  skip: lacking('rclone') ?? whyRcloneIsSlow(),
  command: ({ store }, address) => ['rclone', 'serve', 'webdav', store, '--read-only', '--addr', address],
};

export async function newHost(): Promise<Host> {
  const shell = newUser();
  return { shell, store: cacheOf(shell), token: (await skillmount(shell, 'token')).stdout.trim() };
}

/** Puts a source's skills in the host's cache as one set, and gives its digest in hex. */
export async function publish({ shell }: Host, source: Source): Promise<string> {
  const project = { ...shell, cwd: newFolder() };
  await git(project, 'init');
  await exec(project, OURS.add(source));
  const { stdout } = await skillmount(project, 'fetch', '--preview', '--json');
  return JSON.parse(stdout).set.replace('sha256:', '');
}

export async function start(server: Server, host: Host, wrap = (command: Command) => command): Promise<Running> {
  const { port, stop } = await startDaemon(host.shell, (port) => wrap(server.command(host, `127.0.0.1:${port}`)));
  return { url: `http://127.0.0.1:${port}`, token: host.token, stop };
}

/** One process, no log, open files kept, and sendfile only where it pays: not for small text. */
function nginxSettings(store: string, address: string): string {
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`);
  return `load_module ${DAV_EXT};
    daemon off; master_process off; pid nginx.pid; error_log stderr;
    events {}
    http {
      ${temporaries.join(' ')}
      access_log off; open_file_cache max=900; keepalive_requests 100000000;
      server {
        listen ${address}; root "${store}"; dav_ext_methods PROPFIND OPTIONS;
        sendfile on;
        location ~ \\.md$ { sendfile off; }
      }
    }`;
}

/** Older releases, Debian 12's among them, always sleep 10 ms between WebDAV requests. That is no fair rival. */
function whyRcloneIsSlow(): string | undefined {
  const { status } = spawnSync('rclone', ['version', '--webdav-pacer-min-sleep=0'], { env: { PATH } });
  return status === 0 ? undefined : 'needs an rclone that has --webdav-pacer-min-sleep';
}
