// Writes the JSON Schemas for editors from the zod schemas that read the files: npx tsx scripts/schemas.ts [folder]
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { manifestSchema } from '../resolver/project/parse.ts';
import { settingsSchema } from '../support/settings.ts';

const [folder = 'schemas'] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });
for (const [name, schema] of Object.entries({ manifest: manifestSchema, settings: settingsSchema })) {
  const json = z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
  writeFileSync(join(folder, `${name}.schema.json`), `${JSON.stringify(json, asEditorsRead, 2)}\n`);
}

/** We read `ref: 1.10` as text, and a key with no value as absent. An editor sees a number and a null there. */
function asEditorsRead(key: string, node: z.core.JSONSchema.JSONSchema | null): unknown {
  if (node?.type === 'string' && key !== 'propertyNames') return { ...node, type: ['string', 'number'] };
  if (!node?.properties) return node;
  const properties = Object.entries(node.properties).map(([key, value]) => {
    const { description, ...rest } = value as z.core.JSONSchema.JSONSchema;
    return [key, node.required?.includes(key) ? value : { description, anyOf: [rest, { type: 'null' }] }];
  });
  return { ...node, properties: Object.fromEntries(properties) };
}
