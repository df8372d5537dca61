import { define } from '../../component/define.ts';
import { noSettings } from '../../component/fields.ts';

export default define({
  kind: 'output',
  name: 'drop',
  summary: 'Discards every message.',
  config: noSettings,
  create: () => ({ write() {} }),
});
