---
- name: Prepare
  hosts: lab
  gather_facts: false
  vars:
    ansible_async_dir: "{{ lab_folder }}/../async"
  tasks:
    - name: Start three etcd members, which end with the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab.etcd, "{{ lab_folder }}/etcd.json"]
        chdir: "{{ checkout }}/tests"
      changed_when: true
      async: 3600
      poll: 0

    - name: Add their Nodes and static pods, and then the pods' status
      ansible.builtin.command:
        cmd: "{{ kubectl }} {{ item }} -f -"
        stdin: "{{ lookup('ansible.builtin.template', 'control-plane.yml.j2') }}"
      changed_when: true
      loop: [create, replace --subresource=status]

    - name: Wait for etcd
      ansible.builtin.wait_for:
        path: "{{ lab_folder }}/etcd.json"
