import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { type Env, expandTilde } from './env.ts';
import { digestText, flag, listOf, parseYaml, text, version } from './yaml-file.ts';

const layers = listOf(text).optional();

export const settingsSchema = z
  .strictObject({
    version: version.optional(),
    mount_point: text.optional().describe('Where the share is mounted, and so where every link points.'),
    skills_from: layers.describe('Layers for every worktree: folders whose immediate children are skills.'),
    workspaces: z
      .record(
        text,
        z.strictObject({
          base: text.optional().describe('The base of worktrees that were given no --base.'),
          skills_from: layers.describe('Layers for the worktrees of this repository.'),
        }),
      )
      .optional()
      .describe("Settings for one repository, by its main checkout's path."),
    claude_grant: flag.optional().describe("Whether place lets Claude Code read the set's files. Default: true."),
    agents: listOf(text)
      .optional()
      .describe("The agents that you use, which skills are placed for besides the manifest's."),
    allow_sources: listOf(text)
      .optional()
      .describe('Prefixes, such as github.com/acme, of the only sources that may be pinned or fetched.'),
    blocked: listOf(digestText)
      .optional()
      .describe('Digests of skills that are never served, fetched, placed or exported.'),
    site_tokens: z.record(text, text).optional().describe("A private site's host, and the bearer token to send to it."),
  })
  .meta({ title: 'skillmount settings' });

export type Settings = z.output<typeof settingsSchema>;

/** Reads the settings. Every path comes back absolute: `~` is the user's home, and the rest start at the file. */
export function parseSettings(bytes: Buffer, file: string, env: Env): Settings {
  const { mount_point, skills_from, workspaces = {}, ...rest } = parseYaml(bytes, file, settingsSchema).data;
  const absolute = (path: string) => resolve(dirname(file), expandTilde(path, env));
  return {
    ...rest,
    mount_point: mount_point && absolute(mount_point),
    skills_from: skills_from?.map(absolute),
    workspaces: Object.fromEntries(
      Object.entries(workspaces).map(([path, own]) => [
        absolute(path),
        { ...own, skills_from: own.skills_from?.map(absolute) },
      ]),
    ),
  };
}
