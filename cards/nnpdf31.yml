description: NNLO fit to the data of NNPDF3.1 that nnpdf-data has. It needs NNPDF's own FK tables.
replicas: 100

# This card has 3944 points of the data of NNPDF3.1 (arXiv:1706.00428).
#
# Not in nnpdf-data are the jets of CDF, of ATLAS in 2010 and at 2.76 TeV, and of CMS at 2.76 TeV, and
# the electron asymmetry of D0. Every other difference in the data is beside its dataset.
#
# The theory has the parameters of theory 53, which that fit used. It has a newer form of FONLL, and
# its tables hold the NNLO corrections, so no dataset needs cfac: [QCD].
# The network, the optimiser, the split of the data and the integrability sets are NNPDF4.0's. For
# the genetic algorithm of NNPDF3.1, take `parameters` from nnpdf31-ga.yml.

dataset_inputs:
- {dataset: NMC_NC_NOTFIXED_EM-F2, variant: legacy}
- {dataset: NMC_NC_NOTFIXED_P_EM-SIGMARED, variant: legacy}
- {dataset: SLAC_NC_NOTFIXED_P_EM-F2, variant: legacy}
- {dataset: SLAC_NC_NOTFIXED_D_EM-F2, variant: legacy}
- {dataset: BCDMS_NC_NOTFIXED_P_EM-F2, variant: legacy}
- {dataset: BCDMS_NC_NOTFIXED_D_EM-F2, variant: legacy}
- {dataset: CHORUS_CC_NOTFIXED_PB_NU-SIGMARED, variant: legacy}
- {dataset: CHORUS_CC_NOTFIXED_PB_NB-SIGMARED, variant: legacy}
- {dataset: NUTEV_CC_NOTFIXED_FE_NU-SIGMARED, variant: legacy}
- {dataset: NUTEV_CC_NOTFIXED_FE_NB-SIGMARED, variant: legacy}
- {dataset: HERA_NC_318GEV_EM-SIGMARED, variant: legacy}
- {dataset: HERA_NC_225GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_NC_251GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_NC_300GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_NC_318GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_CC_318GEV_EM-SIGMARED, variant: legacy}
- {dataset: HERA_CC_318GEV_EP-SIGMARED, variant: legacy}
# The combination of 2018, in place of that of 2012 for charm, and of the
# separate data of H1 and ZEUS for bottom.
- {dataset: HERA_NC_318GEV_EAVG_CHARM-SIGMARED, variant: legacy}
- {dataset: HERA_NC_318GEV_EAVG_BOTTOM-SIGMARED, variant: legacy}

- {dataset: DYE866_Z0_800GEV_DW_RATIO_PDXSECRATIO, variant: legacy}  # now with nuclear errors
- {dataset: DYE866_Z0_800GEV_PXSEC, variant: legacy}
- {dataset: DYE605_Z0_38P8GEV_DW_PXSEC, variant: legacy}  # now with nuclear errors
- {dataset: CDF_Z0_1P96TEV_ZRAP, variant: legacy}  # the published values, with two bins merged
- {dataset: D0_Z0_1P96TEV_ZRAP, variant: legacy}  # as NNPDF4.0 revised it
- {dataset: D0_WPWM_1P96TEV_ASY, variant: legacy}

- {dataset: ATLAS_DY_7TEV_36PB_ETA, variant: legacy}
- {dataset: ATLAS_Z0_7TEV_49FB_HIMASS, variant: legacy}
- {dataset: ATLAS_Z0_7TEV_LOMASS_M, variant: legacy}
- {dataset: ATLAS_DY_7TEV_46FB_CC, variant: legacy}
- {dataset: ATLAS_Z0J_8TEV_PT-M, variant: legacy_10}
- {dataset: ATLAS_Z0J_8TEV_PT-Y, variant: legacy_10}
- {dataset: ATLAS_TTBAR_7TEV_TOT_X-SEC, variant: legacy}
- {dataset: ATLAS_TTBAR_8TEV_TOT_X-SEC, variant: legacy}
- {dataset: ATLAS_TTBAR_13TEV_TOT_X-SEC, variant: legacy}  # the later value, from 139/fb
- {dataset: ATLAS_TTBAR_8TEV_LJ_DIF_YT-NORM, variant: legacy}  # in |y|, less its last bin

- {dataset: CMS_WPWM_7TEV_ELECTRON_ASY}
- {dataset: CMS_WPWM_7TEV_MUON_ASY, variant: legacy}
- {dataset: CMS_Z0_7TEV_DIMUON_2D}
- {dataset: CMS_WPWM_8TEV_MUON_Y, variant: legacy}
- {dataset: CMS_Z0J_8TEV_PT-Y, variant: legacy_10_NNPDF31, cfac: [NRM]}
- {dataset: CMS_TTBAR_7TEV_TOT_X-SEC, variant: legacy}
- {dataset: CMS_TTBAR_8TEV_TOT_X-SEC, variant: legacy}
- {dataset: CMS_TTBAR_13TEV_TOT_X-SEC, variant: legacy}
- {dataset: CMS_TTBAR_8TEV_LJ_DIF_YTTBAR-NORM, variant: legacy}  # less its last bin

- {dataset: LHCB_Z0_7TEV_DIELECTRON_Y}
- {dataset: LHCB_Z0_8TEV_DIELECTRON_Y}
- {dataset: LHCB_DY_7TEV_MUON_Y, cfac: [NRM]}
- {dataset: LHCB_DY_8TEV_MUON_Y, cfac: [NRM]}

# NNPDF3.1 had these jets at NLO, with a scale error that they lack here. NNPDF4.0 left them out, so
# a theory may have no tables for them. If so, remove them, and the last rule below.
- {dataset: ATLAS_1JET_7TEV_PTY-R06}
- {dataset: CMS_1JET_7TEV_R07-PTY}  # a later paper on the same data

added_filter_rules:  # the parts of two measurements that NNPDF3.1 took
- {dataset: ATLAS_DY_7TEV_46FB_CC, rule: 66**2 < m_ll2 < 116**2}
- {dataset: ATLAS_1JET_7TEV_PTY-R06, rule: y < 0.5}

datacuts:
  t0pdfset: auto
theory:
  theoryid: 40000000

mcseed: 3141592653
trvlseed: 2718281828
nnseed: 1618033988

parameters:  # those of NNPDF4.0 (arXiv:2109.02653)
  nodes_per_layer: [25, 20, 8]
  activation_per_layer: [tanh, tanh, linear]
  optimizer: {optimizer_name: Nadam, learning_rate: 2.621e-3, clipnorm: 6.073e-6}
  epochs: 17000
  stopping_patience: 0.1
  threshold_chi2: 3.5
  positivity: {initial: 184.8}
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
  - {dataset: NNPDF_POS_2P24GEV_F2D, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_F2S, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_FLL, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_DYU, maxlambda: 1e10}
  - {dataset: NNPDF_POS_2P24GEV_DYD, maxlambda: 1e10}
  - {dataset: NNPDF_POS_2P24GEV_DYS, maxlambda: 1e10}
integrability:
  integdatasets:
  - {dataset: NNPDF_INTEG_3GEV_XT3, maxlambda: 1e2}
  - {dataset: NNPDF_INTEG_3GEV_XT8, maxlambda: 1e2}
