---
# Everything is in ../config.yml.
scenario:
  name: default
