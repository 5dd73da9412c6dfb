---
- name: Prepare or finish an upgrade
  ansible.builtin.import_playbook: postboot.k8s.upgrade
