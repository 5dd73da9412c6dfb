---
- name: Destroy
  hosts: lab
  gather_facts: false
  tasks:
    - name: Stop the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, stop, "{{ lab_folder }}"]
        chdir: "{{ checkout }}/tests"
      changed_when: true
