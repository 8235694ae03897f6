# A Prometheus rule file. docs/runbook.md has an entry for each alert.
groups:
  - name: slicepack
    interval: 30s
    rules:
      - alert: SlicepackNoLeader
        expr: max by (cluster, namespace) (slicepack_leader) == 0 or absent(slicepack_leader)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No slicepack replica leads, so none of its pods are scheduled.
          runbook: docs/runbook.md#slicepacknoleader

      - alert: SlicepackCacheStale
        expr: slicepack_cache_synced == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: slicepack at {{ $labels.instance }} has no current view of the cluster, and admits no gang.
          runbook: docs/runbook.md#slicepackcachestale

      - alert: SlicepackLongWaitBesideFreeSlices
        expr: |
          slicepack_oldest_waiting_gang_seconds > 1800
          and slicepack_leader == 1
          and sum without (accelerator, topology, state) (slicepack_slices{state="free"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A gang has waited {{ $value | humanizeDuration }} while TPU slices are free.
          runbook: docs/runbook.md#slicepacklongwaitbesidefreeslices

      - alert: SlicepackIncompleteGangKeepsRoom
        expr: slicepack_longest_incomplete_gang_seconds > 900 and slicepack_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A started gang has lacked pods for {{ $value | humanizeDuration }}, and others wait for its empty room.
          runbook: docs/runbook.md#slicepackincompletegangkeepsroom

      - alert: SlicepackSuspectHost
        expr: slicepack_suspect_hosts > 0 and slicepack_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Hosts that keep failing pods or going down: {{ $value }}. `slicepack slices` names them."
          runbook: docs/runbook.md#slicepacksuspecthost

      # 404, 409, 410 and 422 are what a scheduler meets in the ordinary course of things.
      - alert: SlicepackApiErrors
        expr: |
          sum without (verb, code) (rate(slicepack_api_requests_total{code=~"error|401|403|429|5.."}[5m]))
          / sum without (verb, code) (rate(slicepack_api_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the API requests of slicepack at {{ $labels.instance }} fail."
          runbook: docs/runbook.md#slicepackapierrors

      - alert: SlicepackBookingAtRisk
        expr: slicepack_booking_at_risk == 1 and on (cluster, namespace, instance) slicepack_leader == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The fleet may not be able to meet the booking {{ $labels.booking }}.
          runbook: docs/runbook.md#slicepackbookingatrisk

      - alert: SlicepackConfigRejected
        expr: slicepack_config_valid == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: slicepack at {{ $labels.instance }} cannot use its changed configuration file, and would not start with it.
          runbook: docs/runbook.md#slicepackconfigrejected

      - alert: SlicepackConfigAwaitsRestart
        expr: slicepack_config_awaits_restart == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: slicepack at {{ $labels.instance }} needs a restart to use the new value of {{ $labels.key }}.
          runbook: docs/runbook.md#slicepackconfigawaitsrestart

      - alert: SlicepackStateLost
        expr: slicepack_state_problem{cause=~"missing|damaged|unread"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: slicepack's stored state was {{ $labels.cause }}, so history may have been lost.
          runbook: docs/runbook.md#slicepackstatelost

      # Without the API server nothing can be stored, and SlicepackCacheStale says so.
      - alert: SlicepackStateNotStored
        expr: |
          slicepack_state_problem{cause=~"forbidden|newer|failing|not_archived"} == 1
          and ignoring (cause) slicepack_cache_synced == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: slicepack cannot store its state or usage ({{ $labels.cause }}), so history may be lost.
          runbook: docs/runbook.md#slicepackstatenotstored

      - alert: SlicepackStateTooLarge
        expr: slicepack_state_problem{cause="too_large"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: slicepack stores only part of its state, so a restart will lose some history.
          runbook: docs/runbook.md#slicepackstatetoolarge

      - alert: SlicepackKubeSchedulerOutdated
        expr: max by (cluster, namespace) (slicepack_kubernetes_version_skew) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: slicepack's kube-scheduler is {{ $value }} minor version(s) behind the cluster.
          runbook: docs/runbook.md#slicepackkubescheduleroutdated

      - alert: SlicepackKubeSchedulerAhead
        expr: -min by (cluster, namespace) (slicepack_kubernetes_version_skew) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: slicepack's kube-scheduler is {{ $value }} minor version(s) ahead of the cluster, and may never become ready.
          runbook: docs/runbook.md#slicepackkubeschedulerahead
