---
- name: Merge the reports of an audit in slices
  ansible.builtin.import_playbook: postboot.k8s.audit_merge
