---
- name: Merge audit reports
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Merge
      ansible.builtin.import_role:
        name: postboot.k8s.audit
        tasks_from: merge
