---
galaxy_info:
  author: postboot.k8s authors
  description: Private. Gives the other roles their connection options.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
