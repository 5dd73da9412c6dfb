---
- name: Bring each cluster to its declared state
  hosts: "{{ postboot_hosts | default('clusters' if 'clusters' in groups else 'localhost') }}"
  connection: local
  gather_facts: false
  roles:
    - postboot.k8s.post_bootstrap
