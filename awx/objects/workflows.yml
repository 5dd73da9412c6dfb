---
# In the spelling of awx.awx.workflow_job_template.
templates:
  - name: Plan, approve and apply
    description: Shows what would change, and applies it once someone has approved.
    workflow_nodes:
      - identifier: plan
        unified_job_template:
          type: job_template
          name: Plan clusters
          organization: &organization {name: "{{ awx_organization }}"}
        related:
          success_nodes: [{identifier: approve}]
      - identifier: approve
        unified_job_template: {type: workflow_approval, name: "Apply this plan?", timeout: 86400}
        related:
          success_nodes: [{identifier: apply}]
      - identifier: apply
        unified_job_template: {type: job_template, name: Apply to clusters, organization: *organization}

  - name: Audit in slices
    description: Spreads the audit over several jobs, and merges their reports.
    workflow_nodes:
      - identifier: audit
        unified_job_template: {type: job_template, name: Audit a slice of the clusters, organization: *organization}
        related:
          # A slice with a cluster that is down fails, but has published its report by then.
          always_nodes: [{identifier: merge}]
      - identifier: merge
        unified_job_template: {type: job_template, name: Merge audit reports, organization: *organization}
