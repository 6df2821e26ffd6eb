# The FK tables that `nnpdf theory build` computes, by their names in nnpdf-data. Where a dataset
# has one table for each beam energy, the first stands for them all. The keys and their defaults
# are those of DisObservable and PdfObservable in nnpdf_tools/data/observables.py.

NMC_NC_EM_P_F2: {kind: F2}
NMC_NC_EM_D_F2: {kind: F2, protons: 0.5}
NMC_NC_EM_P_SIGMARED: {kind: XSHERANC}
SLAC_NC_EM_P_F2: {kind: F2}
SLAC_NC_EM_D_F2: {kind: F2, protons: 0.5}
BCDMS_NC_100GEV_EM_P_F2: {kind: F2}
BCDMS_NC_100GEV_EM_D_F2: {kind: F2, protons: 0.5}

# Lead has 82 protons in 208 nucleons (hep-ex/0102049).
CHORUS_CC_NU_PB_SIGMARED: {kind: XSCHORUSCC, current: CC, projectile: neutrino, protons: 0.394231}
CHORUS_CC_NB_PB_SIGMARED: {kind: XSCHORUSCC, current: CC, projectile: antineutrino, protons: 0.394231}
# NuTeV's steel has 23.403 protons in 49.618 nucleons (D. Mason, FERMILAB-THESIS-2006-01).
NUTEV_CC_NU_FE_SIGMARED: {kind: XSNUTEVCC, flavour: charm, current: CC, projectile: neutrino, protons: 0.471664}
NUTEV_CC_NB_FE_SIGMARED: {kind: XSNUTEVCC, flavour: charm, current: CC, projectile: antineutrino, protons: 0.471664}

# s = 4 E_e E_p, with E_e = 27.5 GeV and E_p = 460, 575, 820 and 920 GeV (arXiv:1506.06042).
HERA_NC_225GEV_EP_SIGMARED: {kind: XSHERANC, current: NC, projectile: positron, s: 50600}
HERA_NC_251GEV_EP_SIGMARED: {kind: XSHERANC, current: NC, projectile: positron, s: 63250}
HERA_NC_300GEV_EP_SIGMARED: {kind: XSHERANC, current: NC, projectile: positron, s: 90200}
HERA_NC_318GEV_EP_SIGMARED: {kind: XSHERANC, current: NC, projectile: positron, s: 101200}
HERA_NC_318GEV_EM_SIGMARED: {kind: XSHERANC, current: NC, s: 101200}
HERA_CC_318GEV_EP_SIGMARED: {kind: XSHERACC, current: CC, projectile: positron, s: 101200}
HERA_CC_318GEV_EM_SIGMARED: {kind: XSHERACC, current: CC, s: 101200}
HERA_NC_318GEV_EAVG_SIGMARED_CHARM: {kind: XSHERANCAVG, flavour: charm, current: NC, s: 101200}
HERA_NC_318GEV_EAVG_SIGMARED_BOTTOM: {kind: XSHERANCAVG, flavour: bottom, current: NC, s: 101200}

NNPDF_POS_F2U_40: {kind: F2, flavour: light, only_charge_of: up, target_mass: false}
NNPDF_POS_F2D_40: {kind: F2, flavour: light, only_charge_of: down, target_mass: false}
NNPDF_POS_F2S_40: {kind: F2, flavour: light, only_charge_of: strange, target_mass: false}
NNPDF_POS_FLL_40: {kind: FL, flavour: light, target_mass: false}
NNPDF_POS_FLL_40_19PTS: {kind: FL, flavour: light, target_mass: false}
NNPDF_POS_F2C_40: {kind: F2, flavour: charm, target_mass: false}
NNPDF_POS_F2C_40_17PTS: {kind: F2, flavour: charm, target_mass: false}
NNPDF_POS_F2C_CCE_40: {kind: F2, flavour: charm, current: CC, target_mass: false}
NNPDF_POS_F2C_CCE_40_17PTS: {kind: F2, flavour: charm, current: CC, target_mass: false}
NNPDF_POS_F2C_CCP_40: {kind: F2, flavour: charm, current: CC, projectile: positron, target_mass: false}
NNPDF_POS_F2C_CCP_40_17PTS: {kind: F2, flavour: charm, current: CC, projectile: positron, target_mass: false}

NNPDF_POS_DOWN_40: {pdf: 1}
NNPDF_POS_ANTI_DOWN_40: {pdf: -1}
NNPDF_POS_UP_40: {pdf: 2}
NNPDF_POS_ANTI_UP_40: {pdf: -2}
NNPDF_POS_STRANGE_40: {pdf: 3}
NNPDF_POS_ANTI_STRANGE_40: {pdf: -3}
NNPDF_POS_CHARM_40: {pdf: 4}
NNPDF_POS_GLUON_40: {pdf: 21}
NNPDF_POS_DOWN_Q2_10: {pdf: 1}
NNPDF_POS_ANTI_DOWN_Q2_10: {pdf: -1}
NNPDF_POS_UP_Q2_10: {pdf: 2}
NNPDF_POS_ANTI_UP_Q2_10: {pdf: -2}
NNPDF_POS_STRANGE_Q2_10: {pdf: 3}
NNPDF_POS_ANTI_STRANGE_Q2_10: {pdf: -3}
NNPDF_POS_GLUON_Q2_10: {pdf: 21}
NNPDF_POS_DOWN_Q2_10000: {pdf: 1}
NNPDF_POS_ANTI_DOWN_Q2_10000: {pdf: -1}
NNPDF_POS_UP_Q2_10000: {pdf: 2}
NNPDF_POS_ANTI_UP_Q2_10000: {pdf: -2}
NNPDF_POS_STRANGE_Q2_10000: {pdf: 3}
NNPDF_POS_ANTI_STRANGE_Q2_10000: {pdf: -3}
NNPDF_POS_CHARM_Q2_10000: {pdf: 4}
NNPDF_POS_ANTI_CHARM_Q2_10000: {pdf: -4}
NNPDF_POS_GLUON_Q2_VARIABLE: {pdf: 21}

INTEGXT3: {pdf: t3}
INTEGXT8: {pdf: t8}
NNPDF_INTEG_XV_40: {pdf: v}
NNPDF_INTEG_XV3_40: {pdf: v3}
NNPDF_INTEG_XV8_40: {pdf: v8}
