---
- name: Verify
  hosts: lab
  gather_facts: false
  tasks:
    - name: Both add-ons have followed, and have left the old registry
      ansible.builtin.command: "{{ kubectl }} -n kube-system get daemonsets,deployments -o jsonpath={..image}"
      changed_when: false
      register: images
      failed_when: >-
        images.stdout.split() != ['registry.k8s.io/kube-proxy:v1.34.3', 'registry.k8s.io/coredns/coredns:v1.12.1']

    - name: A joining node may look Nodes up
      ansible.builtin.command: >-
        {{ kubectl }} auth can-i get nodes --as=new --as-group=system:bootstrappers:kubeadm:default-node-token
      changed_when: false
