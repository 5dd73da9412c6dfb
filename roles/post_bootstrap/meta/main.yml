---
galaxy_info:
  author: postboot.k8s authors
  description: Brings a new or running cluster to a declared state, in a safe order.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: postboot.k8s._connection
