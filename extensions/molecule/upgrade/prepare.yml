---
- name: Prepare
  hosts: lab
  gather_facts: false
  tasks:
    - name: Take the add-ons back a release, as a control plane whose nodes were just replaced has them
      ansible.builtin.command: "{{ kubectl }} -n kube-system set image {{ item }}"
      changed_when: true
      loop:
        - daemonset/kube-proxy kube-proxy=k8s.gcr.io/kube-proxy:v1.33.4
        - deployment/coredns coredns=k8s.gcr.io/coredns/coredns:v1.12.0
