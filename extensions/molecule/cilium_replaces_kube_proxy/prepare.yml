---
- name: Prepare
  hosts: lab
  gather_facts: false
  tasks:
    - name: Package the small stand-in for Cilium's chart
      ansible.builtin.command:
        argv: ["{{ lab_folder }}/bin/helm", package, "{{ checkout }}/tests/fixtures/cilium-chart", -d, "{{ lab_folder }}"]
        creates: "{{ lab_folder }}/cilium-1.20.0.tgz"
