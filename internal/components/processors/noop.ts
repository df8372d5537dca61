import { define } from '../../component/define.ts';
import { noSettings } from '../../component/fields.ts';

export default define({
  kind: 'processor',
  name: 'noop',
  summary: 'Passes messages on unchanged.',
  config: noSettings,
  create: () => ({ process: (batch) => [batch] }),
});
