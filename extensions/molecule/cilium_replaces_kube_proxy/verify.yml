---
- name: Verify
  hosts: lab
  gather_facts: false
  tasks:
    - name: Cilium is the only DaemonSet
      ansible.builtin.command: "{{ kubectl }} get daemonsets -A -o jsonpath={.items[*].metadata.name}"
      changed_when: false
      register: listed
      failed_when: listed.stdout.split() != ['cilium']
