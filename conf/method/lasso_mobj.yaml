# LASSO-MOBJ: a network under an L1 and an L2 bound, solved by the ellipsoid method
_target_: benchbed.plugins.methods.lasso_mobj.LassoMOBJ
