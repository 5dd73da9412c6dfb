---
- name: Audit as the read-only user
  hosts: lab
  gather_facts: false
  vars:
    postboot_connection:
      kubeconfig: "{{ lab_folder }}/admin.conf"
      impersonate_user: auditor
  roles:
    - role: postboot.k8s.audit
      audit_report_dir: "{{ lab_folder }}/report"
