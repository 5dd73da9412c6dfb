---
- name: Bring the clusters to their declared state
  ansible.builtin.import_playbook: postboot.k8s.post_bootstrap
