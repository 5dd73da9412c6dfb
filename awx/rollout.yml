---
- name: Bring the clusters to their declared state, in batches that stop at the first failure
  hosts: canary:clusters
  connection: local
  gather_facts: false
  serial: "{{ rollout_batches | default([1, '25%', '100%']) }}"
  max_fail_percentage: 0
  roles:
    - postboot.k8s.post_bootstrap
