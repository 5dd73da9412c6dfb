---
galaxy_info:
  author: postboot.k8s authors
  description: Prepares a cluster for nodes of a new Kubernetes version, and lets its add-ons follow.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: postboot.k8s._connection
