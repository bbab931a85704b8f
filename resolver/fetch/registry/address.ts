import { SkillmountError } from '../../../support/error.ts';

export interface RegistryAddress {
  /** As the user wrote it, for messages. */
  url: string;
  /** With its port, as `docker login` names it. */
  host: string;
  repository: string;
  /** Where requests go. */
  origin: string;
}

export const DOCKER_HUB = 'docker.io';
/** The distribution specification's grammar for one part of a repository's name. */
const PART = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;

/** Reads `oci://<host>/<repository>`, or `oci+http://…` for a registry with no TLS. */
export function parseRegistryAddress(text: string): RegistryAddress {
  const refuse = (problem: string, hint: string) =>
    new SkillmountError('usage', `the registry's address ${problem}`, hint);
  const [, plain, authority = '', path = ''] = /^oci(\+http)?:\/\/([^/\\?#]+)\/(.*?)\/?$/i.exec(text) ?? [];
  if (/\/\/[^/]*@/.test(text)) throw refuse('holds credentials', 'leave them out, and run: docker login <host>');
  if (/[:@]/.test(path)) throw refuse('has a tag or digest', "leave it out: a set's tag follows from its digest");
  const server = URL.parse(`${plain ? 'http' : 'https'}://${authority}`);
  if (!server || !path.split('/').every((part) => PART.test(part))) {
    throw refuse('is not oci://<host>/<repository>', 'write it in lower case, as in oci://ghcr.io/acme/skills');
  }
  const host = canonicalHost(authority);
  if (host !== DOCKER_HUB) return { url: text, host, repository: path, origin: server.origin };
  const repository = path.includes('/') ? path : `library/${path}`;
  return { url: text, host, repository, origin: 'https://registry-1.docker.io' };
}

/** Docker Hub goes by three names. */
export function canonicalHost(host: string): string {
  return host.toLowerCase().replace(/^(index|registry-1)\.docker\.io$/, DOCKER_HUB);
}
