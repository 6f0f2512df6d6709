// Continues from the float weights of checker_stage2.jsonnet's run, mostly on general text. See docs/shipped-model.md.
local stage2 = import 'checker_stage2.jsonnet';

stage2 {
  train_data_path: 'runs/mix-checker_stage3/train.jsonl.gz',
  model+: { pretrained_file: 'runs/checker_stage2/model.tar.gz' },
  trainer+: { num_epochs: 32, optimizer+: { lr: 0.00009 }, learning_rate_scheduler+: { warmup_steps: 30, hold: 0.15 } },
}
