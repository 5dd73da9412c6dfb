---
galaxy_info:
  namespace: example
  role_name: company_dns
  author: postboot.k8s authors
  description: Lets a cluster resolve the company's zones.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
