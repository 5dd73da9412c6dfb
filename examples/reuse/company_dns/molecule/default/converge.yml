---
- name: Converge
  hosts: clusters
  gather_facts: false
  tasks:
    - name: Run the role
      ansible.builtin.include_role:
        name: "{{ playbook_dir | dirname | dirname }}"
      vars:
        company_dns_zones: [corp.example, lab.example]
