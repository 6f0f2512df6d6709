// The paper's NewsQA run. NewsQA has no public download: build the combined file with github.com/Maluuba/newsqa.
local common = import 'common.libsonnet';

common.paper {
  reader:: { type: 'fastqa_newsqa' },
  dataset_reader+: { split: 'train' },
  validation_dataset_reader+: { split: 'dev' },
  train_data_path: 'combined-newsqa-data-v1.json',
  validation_data_path: self.train_data_path,
}
