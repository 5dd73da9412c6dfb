---
- name: Audit the clusters
  ansible.builtin.import_playbook: postboot.k8s.audit
