// A tiny FastQA that trains offline in seconds, from the repository's root.
local common = import 'common.libsonnet';

common.quick + common.fixtures + {
  batch_size:: 8,
  model+: { hidden_dim: 40, character_filters: 16, dropout: 0.1 },
  trainer+: { num_epochs: 30, learning_rate_scheduler+: { warmup_steps: 5 } },
}
