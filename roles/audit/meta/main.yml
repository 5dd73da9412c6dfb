---
galaxy_info:
  author: postboot.k8s authors
  description: Reports what each cluster's next upgrade will undo or choke on.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: postboot.k8s._connection
