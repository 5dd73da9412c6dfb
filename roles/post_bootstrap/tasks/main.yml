---
# No task uses a filter or a test: its fork would load Ansible's whole set of them anew.
- name: Plan, and carry out what is due
  block:
    # `--list-tags` does not read parts.yml, so it finds the parts' tags here. Skipping one must not skip this task.
    - name: Plan every part
      tags:
        - >-
          {{ ['always',
              'kubeadm', 'post_bootstrap_kubeadm',
              'kubelet', 'post_bootstrap_kubelet',
              'rbac', 'post_bootstrap_rbac',
              'kube_proxy', 'post_bootstrap_kube_proxy',
              'addons', 'post_bootstrap_addons',
              'aws_node', 'post_bootstrap_aws_node',
              'network_plugin', 'post_bootstrap_network_plugin',
              'coredns', 'post_bootstrap_coredns',
             ] | reject('in', ansible_skip_tags) | list }}
      postboot.k8s._role_plan:
        _role:
          name: post_bootstrap
          connection: "{{ postboot_connection }}"
          strict: "{{ postboot_strict }}"
          variables:
            kubeadm: "{{ post_bootstrap_kubeadm }}"
            kubelet: "{{ post_bootstrap_kubelet }}"
            rbac: "{{ post_bootstrap_rbac }}"
            kube_proxy: "{{ post_bootstrap_kube_proxy }}"
            addons: "{{ post_bootstrap_addons }}"
            aws_node: "{{ post_bootstrap_aws_node }}"
            network_plugin: "{{ post_bootstrap_network_plugin }}"
            coredns: "{{ post_bootstrap_coredns }}"
            only: "{{ post_bootstrap_only }}"
            plan_dir: "{{ post_bootstrap_plan_dir }}"
            approved_plan: "{{ post_bootstrap_approved_plan }}"
            fail_on_drift: "{{ post_bootstrap_fail_on_drift }}"
      register: __post_bootstrap_plan

    - name: Run the parts that are due
      tags: [always]
      when: __post_bootstrap_plan.due != {}
      ansible.builtin.include_tasks: parts.yml
  always:
    - name: Sum up, for AWX too
      tags: [always]
      postboot.k8s._summary:
        role: post_bootstrap
        run: "{{ __post_bootstrap_plan.get('run') }}"
      register: __post_bootstrap_summary

    - name: Summary
      tags: [always]
      ansible.builtin.debug:
        msg: "{{ __post_bootstrap_summary.lines }}"
