import { define } from '../../core/component/define.ts';
import { noSettings } from '../../core/component/fields.ts';

export default define({
  kind: 'output',
  name: 'drop',
  summary: 'Discards every message.',
  config: noSettings,
  create: () => ({ write() {} }),
});
