# Group lasso on splines of each feature, solved to a certified optimum: no interactions
_target_: benchbed.plugins.methods.convex_gl.ConvexGroupLasso
