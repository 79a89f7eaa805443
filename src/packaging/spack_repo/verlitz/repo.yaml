repo:
  namespace: verlitz
  api: v2.0
