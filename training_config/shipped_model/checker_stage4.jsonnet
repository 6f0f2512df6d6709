// Continues from the float weights of checker_stage3.jsonnet's run, with more unanswerable questions.
// See docs/shipped-model.md.
local stage3 = import 'checker_stage3.jsonnet';

stage3 {
  train_data_path: 'runs/mix-checker_stage4/train.jsonl.gz',
  dataset_reader+: { taught_ids: '(natural-questions-train|fairytales-train|tweets-train|duorc-train)#' },
  model+: { pretrained_file: 'runs/checker_stage3/model.tar.gz' },
  trainer+: { num_epochs: 46, optimizer+: { lr: 0.0001 }, learning_rate_scheduler+: { hold: 0.3 } },
}
