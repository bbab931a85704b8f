import { mount } from '../../library/index.ts';
import type { Command } from '../command.ts';

export function defineMount(program: Command): void {
  program
    .command('mount')
    .description('Mount the cache or a share read-only, once per machine, or repair a dead mount')
    .option('--method <method>', 'bind (the default), davfs2 or rclone on Linux; webdav on macOS')
    .option('--url <url>', "another machine's share; its token comes from SKILLMOUNT_TOKEN")
    .option('--listen <host:port>', 'where to start the local share if it is not running (default: 127.0.0.1:4918)')
    .examples(
      'skillmount mount                    calls sudo itself if it needs root',
      'skillmount mount --method rclone    needs no root',
      'skillmount mount --method davfs2 --url https://skills.example.com',
    )
    .runs({
      run: mount,
      describe: ({ changed, url = 'the cache', mountPoint, method }) => [
        `${changed ? 'Mounted' : 'Already mounted:'} ${url} at ${mountPoint} (${method}, read-only)`,
      ],
    });
}
