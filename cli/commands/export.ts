import { Option } from 'commander';
import { type Exported, type ExportOptions, exportSet, SkillmountError } from '../../library/index.ts';
import { count, hasCode } from '../../library/plumbing.ts';
import type { Command, Given } from '../command.ts';
import { withPipedLock } from './fetch.ts';

export function defineExport(program: Command): void {
  program
    .command('export')
    .description("Write this worktree's set as a folder, a tar file or an OCI image, or push it to a registry")
    .argument('<target>', 'a new path, an empty folder or oci://<host>/<repository>; - sends a tar to standard output')
    .addOption(new Option('--format <format>', 'what to write; a registry needs none').choices(['dir', 'tar', 'oci']))
    .option('--set <digest>', 'export this set (default: the placed one, else that of the base)')
    .option('--base <ref>', 'export what this ref or commit pins')
    .option('--lock <file>', 'export what this lock file pins, or - for standard input; needs no repository')
    .option('--from <url>', 'the share, registry or folder to copy missing skills from (default: $SKILLMOUNT_FROM)')
    .option('--share-only', 'never contact a source; also SKILLMOUNT_SHARE_ONLY=1')
    .option('--arch <name>', 'the architecture of the nodes that will mount the image (default: amd64)')
    .examples(
      'skillmount export --format dir /tmp/skills',
      'skillmount export --format tar skills.tar.gz',
      'skillmount export oci://registry.example/acme/skills',
    )
    .runs({ run, describe });
}

async function run(options: Given<Omit<ExportOptions, 'target'>>, [target = '']: string[]): Promise<Exported> {
  const { json } = options;
  if (target === '-' && (json || process.stdout.isTTY)) {
    const other = json ? 'the JSON' : 'a terminal';
    throw new SkillmountError('usage', `standard output is for ${other}`, 'name a file for the tar');
  }
  return exportSet({ ...withPipedLock(options), target: target === '-' ? process.stdout : target }).catch((error) => {
    // The reader has gone, as in `| head`.
    if (hasCode(error.cause, 'EPIPE')) process.exit();
    throw error;
  });
}

function describe({ skills, target, set, image }: Exported): string[] {
  if (!target) return [];
  return [`exported ${count(skills.length, 'skill')} to ${target}`, `set ${set}`, ...(image ? [`image ${image}`] : [])];
}
