import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { read } from '../../helpers/world.ts';
import { compare } from '../compare.ts';

compare('next build with Tailwind makes the same styles', {
  files: {
    '.gitignore': '/node_modules\n/.next\n',
    'package.json': '{ "private": true }\n',
    'package-lock.json': '{}\n',
    'postcss.config.mjs': "export default { plugins: { '@tailwindcss/postcss': {} } };\n",
    'app/style.css': '@import "tailwindcss";\n',
    'app/layout.js': "import './style.css';\nexport default ({ children }) => <html><body>{children}</body></html>;\n",
    'app/page.js': 'export default () => <p className="text-lime-700">hello</p>;\n',
  },
  prepare: ({ run }) => run(['cp', '-al', join(process.env.INSTALLED, 'next/node_modules'), '.']),
  async observe({ run, project }) {
    await run('rm -rf .next');
    await run('node_modules/.bin/next build', { env: { NEXT_TELEMETRY_DISABLED: '1' } });
    const built = join(project, '.next/static');
    const styles = readdirSync(built, { recursive: true }).filter((name) => name.endsWith('.css'));
    return styles.map((name) => read(built, name)).join('\n');
  },
  expected: /\.text-lime-700/,
});
