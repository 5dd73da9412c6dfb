---
galaxy_info:
  author: postboot.k8s authors
  description: Takes one node out of the control plane and out of etcd.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: postboot.k8s._connection
