# MultiSURF, which ranks by near rows and so sees interactions: keeps the top_k (needs the rivals extra)
_target_: benchbed.plugins.methods.multisurf.MultiSURF
top_k: 10
search:
  categorical_threshold: [2, 10]
