---
- name: Verify
  hosts: lab
  gather_facts: false
  tasks:
    - name: Both reports say that kube-proxy will return, and no read was denied
      vars:
        report: "{{ lookup('ansible.builtin.file', lab_folder ~ '/report/report.json') | from_json }}"
      ansible.builtin.assert:
        that:
          - report.clusters | map(attribute='name') | list == ['lab']
          - "'addon_returns' in report.clusters[0].findings | map(attribute='id')"
          - "'forbidden' not in report.clusters[0].not_checked | to_json"
          - "'will bring it back' in lookup('ansible.builtin.file', lab_folder ~ '/report/report.html')"
