// Table 1: BiLSTM + wiq^w.
local common = import 'common.libsonnet';

common.ladder { model+: { wiq_weighted: true } }
