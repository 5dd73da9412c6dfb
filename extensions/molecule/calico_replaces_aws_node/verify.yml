---
- name: Verify
  hosts: lab
  gather_facts: false
  tasks:
    - name: Calico runs beside kube-proxy, and aws-node is gone
      ansible.builtin.command: "{{ kubectl }} get daemonsets -A -o jsonpath={.items[*].metadata.name}"
      changed_when: false
      register: listed
      failed_when: listed.stdout.split() != ['calico-node', 'kube-proxy']
