---
- name: Prepare
  hosts: lab
  gather_facts: false
  tasks:
    - name: Install the VPC CNI, as a new EKS cluster has it
      ansible.builtin.command: "{{ kubectl }} apply -f {{ (upstream ~ '/aws-vpc-cni/v1.23.0/aws-k8s-cni.yaml') | quote }}"
      changed_when: true
