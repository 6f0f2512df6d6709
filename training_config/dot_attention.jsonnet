// A shared BiLSTM, dot-product attention, and independent start and end.
local common = import 'common.libsonnet';

common.attention {
  model+: {
    local model = self,
    character_filters: 0,
    interactions: [{ type: 'fastqa_dot_attention', hidden_dim: model.hidden_dim }],
  },
  trainer+: { num_epochs: 3 },
}
