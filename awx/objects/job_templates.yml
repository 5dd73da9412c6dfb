---
# In the spelling of awx.awx.job_template.
templates:
  - name: Plan clusters
    description: Shows what would change, and writes nothing.
    playbook: post_bootstrap.yml
    job_type: check
    diff_mode: true
    ask_tags_on_launch: true
    survey_spec: &which_clusters
      name: Clusters
      description: ""
      spec:
        - variable: postboot_hosts
          question_name: Which clusters?
          question_description: A group, a host or a pattern.
          type: text
          required: true
          default: clusters

  - name: Apply to clusters
    description: Brings the clusters to their declared state. One that fails does not stop the others.
    playbook: post_bootstrap.yml
    diff_mode: true
    ask_tags_on_launch: true
    survey_spec: *which_clusters

  - name: Roll out to clusters
    description: Applies in batches, canaries first, and stops at the first failure.
    playbook: rollout.yml
    diff_mode: true
    ask_tags_on_launch: true

  - name: Upgrade clusters
    description: Prepares or finishes an upgrade of Kubernetes. Launch it as a check first.
    playbook: upgrade.yml
    diff_mode: true
    ask_job_type_on_launch: true
    survey_spec:
      name: Upgrade
      description: ""
      spec:
        - variable: postboot_hosts
          question_name: Which clusters?
          question_description: A group, a host or a pattern.
          type: text
          required: true
        - variable: upgrade_kubernetes_version
          question_name: Kubernetes version
          question_description: All three parts, as in 1.34.3.
          type: text
          required: true
        - variable: upgrade_phase
          question_name: Phase
          question_description: Prepare before the nodes are upgraded, and finish after the control plane is.
          type: multiplechoice
          choices: [prepare, finish]
          required: true
          default: prepare
        - variable: upgrade_skip
          question_name: Add-ons to leave at their version
          type: multiselect
          choices: [kube_proxy, coredns]
          required: false
        - variable: upgrade_coredns_version
          question_name: CoreDNS version
          question_description: Leave it empty for that of the target's kubeadm.
          type: text
          required: false

  - name: Audit clusters
    description: Reports what each cluster's next upgrade will undo or choke on. It only reads.
    playbook: audit.yml
    survey_spec:
      name: Audit
      description: ""
      spec:
        - variable: audit_target_version
          question_name: Kubernetes version of the upgrade
          question_description: Leave it empty for each cluster's next minor.
          type: text
          required: false
        - variable: audit_fail_on
          question_name: Fail on findings of this severity
          type: multiplechoice
          choices: [never, error, warning, info]
          required: true
          default: never

  - name: Audit a slice of the clusters
    description: Hands its report to the next job of its workflow.
    playbook: audit.yml
    job_slice_count: 4
    extra_vars:
      audit_publish: true

  - name: Merge audit reports
    description: Merges the reports of the earlier jobs of its workflow.
    playbook: audit_merge.yml
    # It runs on localhost, which a limit would leave out.
    ask_limit_on_launch: false
