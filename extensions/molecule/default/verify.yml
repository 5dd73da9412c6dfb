---
- name: Verify
  hosts: lab
  gather_facts: false
  tasks:
    - name: Read kube-system with kubectl
      ansible.builtin.command: "{{ kubectl }} -n kube-system get configmaps,daemonsets,deployments -o json"
      changed_when: false
      register: listed

    - name: Every part is as declared
      vars:
        objects: "{{ (listed.stdout | from_json)['items'] }}"
        data: "{{ objects | selectattr('data', 'defined') | map(attribute='data') | combine }}"
      ansible.builtin.assert:
        that:
          - (data.ClusterConfiguration | from_yaml).apiServer.extraArgs[0].value == '30'
          - (data.kubelet | from_yaml).maxPods == 200
          - (data['config.conf'] | from_yaml).mode == 'nftables'
          - "'forward . 192.0.2.53' in data.Corefile"
          - objects | selectattr('kind', 'eq', 'DaemonSet') | list | length == 2
          - objects | selectattr('kind', 'eq', 'Deployment') | map(attribute='spec.replicas') | list == [3]
