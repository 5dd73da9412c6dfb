---
- name: Finish the upgrade
  ansible.builtin.import_playbook: postboot.k8s.upgrade
  vars:
    upgrade_kubernetes_version: 1.34.3
    upgrade_phase: finish
