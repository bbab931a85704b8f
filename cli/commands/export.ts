import { type Command, Option } from 'commander';
import type { ExportOptions } from '../../library/index.ts';
import { exportSet, SkillmountError } from '../../library/index.ts';
import { count, hasCode } from '../../library/plumbing.ts';
import type { Given } from '../action.ts';
import { action, examples } from '../action.ts';

export function defineExport(program: Command): void {
  program
    .command('export')
    .description("Write this worktree's set as a folder, a tar file or an OCI image")
    .argument('<target>', 'a new path or an empty folder; - sends a tar to standard output')
    .addOption(new Option('--format <format>', 'what to write').choices(['dir', 'tar', 'oci']).makeOptionMandatory())
    .option('--set <digest>', 'export this set (default: the placed one, else that of the base)')
    .option('--base <ref>', 'export what this ref or commit pins')
    .option('--lock <file>', 'export what this lock file pins; needs no repository')
    .option('--from <url>', 'the share to copy missing skills from (default: $SKILLMOUNT_FROM)')
    .option('--arch <name>', 'the architecture of the nodes that will mount the image (default: amd64)')
    .addHelpText(
      'after',
      examples(
        'skillmount export --format dir /tmp/skills',
        'skillmount export --format tar skills.tar.gz',
        'skillmount export --format oci /tmp/image && skopeo copy oci:/tmp/image docker://registry.example/skills:v1',
      ),
    )
    .action(
      action({
        async run(options: Given<Pick<ExportOptions, 'format'>>, [target = '']) {
          const { json } = options;
          if (target === '-' && (json || process.stdout.isTTY)) {
            const other = json ? 'the JSON' : 'a terminal';
            throw new SkillmountError('usage', `standard output is for ${other}`, 'name a file for the tar');
          }
          return exportSet({ ...options, target: target === '-' ? process.stdout : target }).catch((error) => {
            // The reader has gone, as in `| head`.
            if (hasCode(error.cause, 'EPIPE')) process.exit();
            throw error;
          });
        },
        describe: ({ skills, target, set, image }) =>
          target
            ? [
                `exported ${count(skills.length, 'skill')} to ${target}`,
                `set ${set}`,
                ...(image ? [`image ${image}`] : []),
              ]
            : [],
      }),
    );
}
