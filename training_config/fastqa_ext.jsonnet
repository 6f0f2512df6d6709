// FastQAExt as published (section 5 and Appendix B).
local common = import 'common.libsonnet';

common.paper { model: super.model + common.intra_fusion + common.inter_fusion }
