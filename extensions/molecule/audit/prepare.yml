---
- name: Prepare
  hosts: lab
  gather_facts: false
  tasks:
    - name: Make a read-only user, and delete kube-proxy by hand
      ansible.builtin.command: "{{ kubectl }} {{ item }}"
      changed_when: true
      loop:
        - create -f {{ checkout }}/examples/rbac/audit.yml
        - create clusterrolebinding postboot-audit --clusterrole postboot-audit --user auditor
        - -n kube-system delete daemonset kube-proxy
