description: A small card that n3fit runs too, on the tables of own_theory.py. Not for physics.

dataset_inputs:
- {dataset: NMC_NC_NOTFIXED_EM-F2, frac: 0.75, variant: legacy_dw}  # a ratio of DIS tables
- {dataset: SLAC_NC_NOTFIXED_P_EM-F2, frac: 0.75, variant: legacy_dw}
- {dataset: SLAC_NC_NOTFIXED_D_EM-F2, frac: 0.75, variant: legacy_dw}
- {dataset: HERA_CC_318GEV_EM-SIGMARED, frac: 0.5, variant: legacy}
- {dataset: DYE906_Z0_120GEV_DW_PDXSECRATIO, frac: 0.75, variant: legacy}
- {dataset: ATLAS_TTBAR_7TEV_TOT_X-SEC, frac: 0.75, variant: legacy}  # one point
- {dataset: D0_Z0_1P96TEV_ZRAP, frac: 0.75}  # divided by its total
- {dataset: CMS_WPWM_7TEV_MUON_ASY, frac: 0.75}

datacuts: {t0pdfset: Toy_proton, q2min: 3.49, w2min: 12.5}
theory: {theoryid: 40008005}

mcseed: 314159265
trvlseed: 271828182
nnseed: 161803398
genrep: true

parameters:
  nodes_per_layer: [15, 10, 8]
  activation_per_layer: [tanh, tanh, linear]
  initializer: glorot_normal
  layer_type: dense
  dropout: 0.0
  # At the usual rate, a hundred steps make a rounding error 1e9 times as large. At this one, 50.
  optimizer: {optimizer_name: Nadam, learning_rate: 5.0e-4, clipnorm: 6.073e-6}
  epochs: 1000
  stopping_patience: 0.2
  positivity: {initial: 100}
  integrability: {initial: 10}

fitting:
  fitbasis: EVOL
  basis:
  - {fl: sng, trainable: false, smallx: [1.09, 1.12], largex: [1.5, 3.1]}
  - {fl: g, trainable: false, smallx: [0.75, 1.10], largex: [2.8, 5.7]}
  - {fl: v, trainable: false, smallx: [0.48, 0.74], largex: [1.5, 3.5]}
  - {fl: v3, trainable: false, smallx: [0.11, 0.44], largex: [1.7, 3.5]}
  - {fl: v8, trainable: false, smallx: [0.55, 0.78], largex: [1.5, 3.4]}
  - {fl: t3, trainable: false, smallx: [-0.45, 0.93], largex: [1.7, 3.4]}
  - {fl: t8, trainable: false, smallx: [0.59, 0.87], largex: [1.5, 3.5]}
  - {fl: t15, trainable: false, smallx: [1.09, 1.14], largex: [1.5, 3.2]}

positivity:
  posdatasets:
  - {dataset: NNPDF_POS_2P24GEV_F2U, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_F2S, maxlambda: 1e4}
  - {dataset: NNPDF_POS_2P24GEV_XGL, maxlambda: 1e6}
integrability:
  integdatasets:
  - {dataset: NNPDF_INTEG_3GEV_XT3, maxlambda: 1e2}
  - {dataset: NNPDF_INTEG_3GEV_XT8, maxlambda: 1e2}
added_filter_rules:
- {dataset: NNPDF_POS_2P24GEV_XGL, rule: x > 0.1}
