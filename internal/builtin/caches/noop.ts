import { define } from '../../core/component/define.ts';
import { noSettings } from '../../core/component/fields.ts';

export default define({
  kind: 'cache',
  name: 'noop',
  summary: 'Accepts every write and keeps nothing, so every key is missing.',
  config: noSettings,
  create: () => ({ get: () => undefined, set: () => {}, add: () => true, delete: () => {} }),
});
