// FastQA as published (section 6.1).
local common = import 'common.libsonnet';

common.paper
