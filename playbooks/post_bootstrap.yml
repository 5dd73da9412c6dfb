---
- name: Bring each cluster to its declared state
  hosts: "{{ postboot_hosts | default('clusters' if 'clusters' in groups else 'localhost') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Plan, and carry out what is due
      ansible.builtin.import_role:
        name: postboot.k8s.post_bootstrap
        # The role's plan checks the same specification, without one more fork for each cluster.
        rolespec_validate: false
