# The Jobs and pods, oldest first, with the annotations of 0.2.0.
# Read from an API server after commit 1e59de3 had run on it. Fields were only left out.
- apiVersion: v1
  kind: Pod
  metadata:
    name: stranded-0
    namespace: pretrain-a
    uid: 2a857a2d-34dd-4dc7-9e79-cf0f7566f0c3
    creationTimestamp: '2027-01-02T10:39:26Z'
    labels: {e2e.test/app: stranded, e2e.test/gang: stranded}
    annotations: {slicepack.io/gang: stranded, slicepack.io/rank: '0'}
  spec:
    containers: &containers
    - name: main
      image: example.invalid/main
      resources: {limits: {google.com/tpu: '4'}, requests: {google.com/tpu: '4'}}
    restartPolicy: Always
    nodeSelector: &nodeSelector
      cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
      cloud.google.com/gke-tpu-topology: 2x4
    schedulerName: slicepack
    tolerations: &tolerations [{key: google.com/tpu, operator: Exists, effect: NoSchedule}]
    priority: 0
  status: &status
    phase: Pending
    conditions:
    - type: PodScheduled
      status: 'False'
      lastTransitionTime: '2027-01-02T10:39:26Z'
      reason: Unschedulable
- apiVersion: v1
  kind: Pod
  metadata:
    name: stranded-1
    namespace: pretrain-a
    uid: 232ea5ae-9f05-4c0a-94ed-7e29061b1196
    creationTimestamp: '2027-01-02T10:39:26Z'
    labels: {e2e.test/app: stranded, e2e.test/gang: stranded}
    annotations: {slicepack.io/gang: stranded, slicepack.io/rank: '1'}
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status
- apiVersion: v1
  kind: Pod
  metadata:
    name: dynamic-0
    namespace: pretrain-a
    uid: 46b9907d-1d50-4a82-85af-33c7f2147b2a
    creationTimestamp: '2027-01-02T10:39:27Z'
    labels: {e2e.test/app: dynamic, e2e.test/gang: dynamic}
    annotations:
      cloud.google.com/gke-tpu-slice-topology: 2x2x2
      slicepack.io/assigned-gang: dynamic
      slicepack.io/assigned-slice: slicepack-2x2x2-77cd494cdfc10d98
      slicepack.io/gang: dynamic
      slicepack.io/rank: '0'
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: &nodeSelector2
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-topology: 2x2x2
    nodeName: cube-0
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status:
    phase: Running
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:27Z'
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:27Z'
      reason: SchedulerError
    startTime: '2027-01-02T10:39:27Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: dynamic-1
    namespace: pretrain-a
    uid: a0ccc207-a4a5-46d4-95fd-662eae9c3be5
    creationTimestamp: '2027-01-02T10:39:27Z'
    labels: {e2e.test/app: dynamic, e2e.test/gang: dynamic}
    annotations:
      cloud.google.com/gke-tpu-slice-topology: 2x2x2
      slicepack.io/assigned-gang: dynamic
      slicepack.io/assigned-slice: slicepack-2x2x2-77cd494cdfc10d98
      slicepack.io/gang: dynamic
      slicepack.io/rank: '1'
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector2
    nodeName: cube-1
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status:
    phase: Running
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:27Z'
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:27Z'
    startTime: '2027-01-02T10:39:27Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: multi-0-0
    namespace: pretrain-a
    uid: 6c33b87b-a197-4563-a617-e0ea2ab6e7e6
    creationTimestamp: '2027-01-02T10:39:28Z'
    labels:
      e2e.test/app: multi-0
      e2e.test/gang: multi-0
      e2e.test/set: multi
    annotations:
      slicepack.io/assigned-gang: multi-0
      slicepack.io/assigned-slice: v5p-0
      slicepack.io/gang: multi-0
      slicepack.io/gang-set: multi
      slicepack.io/gang-set-size: '2'
      slicepack.io/rank: '0'
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: &nodeSelector3
      cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice
      cloud.google.com/gke-tpu-topology: 2x2x2
    nodeName: v5p-0-0
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: &status2
    phase: Running
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:28Z'
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:28Z'
    startTime: '2027-01-02T10:39:28Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: multi-0-1
    namespace: pretrain-a
    uid: 9b9b8f51-f543-4de1-bccf-dba7276d3d2b
    creationTimestamp: '2027-01-02T10:39:28Z'
    labels:
      e2e.test/app: multi-0
      e2e.test/gang: multi-0
      e2e.test/set: multi
    annotations:
      slicepack.io/assigned-gang: multi-0
      slicepack.io/assigned-slice: v5p-0
      slicepack.io/gang: multi-0
      slicepack.io/gang-set: multi
      slicepack.io/gang-set-size: '2'
      slicepack.io/rank: '1'
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector3
    nodeName: v5p-0-1
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status2
- apiVersion: v1
  kind: Pod
  metadata:
    name: multi-1-0
    namespace: pretrain-a
    uid: 4773503b-fd7f-4c1d-8f4a-d938aa848620
    creationTimestamp: '2027-01-02T10:39:28Z'
    labels:
      e2e.test/app: multi-1
      e2e.test/gang: multi-1
      e2e.test/set: multi
    annotations:
      slicepack.io/assigned-gang: multi-1
      slicepack.io/assigned-slice: v5p-1
      slicepack.io/gang: multi-1
      slicepack.io/gang-set: multi
      slicepack.io/gang-set-size: '2'
      slicepack.io/rank: '0'
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector3
    nodeName: v5p-1-0
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status2
- apiVersion: v1
  kind: Pod
  metadata:
    name: multi-1-1
    namespace: pretrain-a
    uid: 4493ddfb-09db-411c-9e82-d68984cb6ad9
    creationTimestamp: '2027-01-02T10:39:28Z'
    labels:
      e2e.test/app: multi-1
      e2e.test/gang: multi-1
      e2e.test/set: multi
    annotations:
      slicepack.io/assigned-gang: multi-1
      slicepack.io/assigned-slice: v5p-1
      slicepack.io/gang: multi-1
      slicepack.io/gang-set: multi
      slicepack.io/gang-set-size: '2'
      slicepack.io/rank: '1'
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector3
    nodeName: v5p-1-1
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status2
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: own
    namespace: research
    uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
    creationTimestamp: '2027-01-02T10:39:29Z'
    labels:
      batch.kubernetes.io/controller-uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
      batch.kubernetes.io/job-name: own
      controller-uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
      e2e.test/app: own
      e2e.test/gang: own
      job-name: own
  spec:
    parallelism: 2
    completions: 2
    backoffLimit: 1000
    selector:
      matchLabels: {batch.kubernetes.io/controller-uid: 0caa3072-d32f-4bc3-8c06-a67070eac068}
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
          batch.kubernetes.io/job-name: own
          controller-uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
          e2e.test/app: own
          e2e.test/gang: own
          job-name: own
      spec:
        containers: &containers2
        - name: main
          image: example.invalid/main
          resources: {limits: {google.com/tpu: '4'}}
        restartPolicy: Never
        nodeSelector: &nodeSelector4
          cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
          cloud.google.com/gke-tpu-topology: 2x4
        schedulerName: slicepack
    completionMode: Indexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
  status:
    startTime: '2027-01-02T10:39:29Z'
    active: 2
    terminating: 0
    ready: 2
- apiVersion: v1
  kind: Pod
  metadata:
    name: own-0-v6mw4
    namespace: research
    uid: 180a1161-5284-4dfb-ac1d-f6962e0f0bc5
    creationTimestamp: '2027-01-02T10:39:29Z'
    labels:
      batch.kubernetes.io/controller-uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
      batch.kubernetes.io/job-completion-index: '0'
      batch.kubernetes.io/job-name: own
      controller-uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
      e2e.test/app: own
      e2e.test/gang: own
      job-name: own
    annotations:
      batch.kubernetes.io/job-completion-index: '0'
      slicepack.io/assigned-gang: Job:0caa3072-d32f-4bc3-8c06-a67070eac068
      slicepack.io/assigned-slice: pool-0
      status.slicepack.io/path: direct
    ownerReferences: &ownerReferences
    - apiVersion: batch/v1
      kind: Job
      name: own
      uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
      controller: true
      blockOwnerDeletion: true
    finalizers: [batch.kubernetes.io/job-tracking]
  spec:
    containers: *containers
    restartPolicy: Never
    nodeSelector: *nodeSelector4
    nodeName: pool-0-0
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: &status3
    phase: Running
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:29Z'
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:29Z'
    startTime: '2027-01-02T10:39:29Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: own-1-4h7x6
    namespace: research
    uid: c595c0fa-955b-45e3-b57c-a916e62cbea2
    creationTimestamp: '2027-01-02T10:39:29Z'
    labels:
      batch.kubernetes.io/controller-uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
      batch.kubernetes.io/job-completion-index: '1'
      batch.kubernetes.io/job-name: own
      controller-uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
      e2e.test/app: own
      e2e.test/gang: own
      job-name: own
    annotations:
      batch.kubernetes.io/job-completion-index: '1'
      slicepack.io/assigned-gang: Job:0caa3072-d32f-4bc3-8c06-a67070eac068
      slicepack.io/assigned-slice: pool-0
      status.slicepack.io/path: direct
    ownerReferences: *ownerReferences
    finalizers: [batch.kubernetes.io/job-tracking]
  spec:
    containers: *containers
    restartPolicy: Never
    nodeSelector: *nodeSelector4
    nodeName: pool-0-1
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status3
- apiVersion: v1
  kind: Pod
  metadata:
    name: borrower-0
    namespace: research
    uid: 84e674a8-8da7-46e7-a20e-dc0462c984ad
    creationTimestamp: '2027-01-02T10:39:30Z'
    labels: {e2e.test/app: borrower, e2e.test/gang: borrower}
    annotations:
      slicepack.io/assigned-gang: borrower
      slicepack.io/assigned-slice: pool-1
      slicepack.io/gang: borrower
      slicepack.io/rank: '0'
      status.slicepack.io/not-modelled: it has a volume of the type "iscsi"
      status.slicepack.io/path: extender
  spec:
    volumes: &volumes
    - name: data
      iscsi:
        targetPortal: 127.0.0.1:3260
        iqn: iqn.2001-04.invalid.example:data
        lun: 0
        readOnly: true
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    nodeName: pool-1-0
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status:
    phase: Running
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:30Z'
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:30Z'
    startTime: '2027-01-02T10:39:30Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: borrower-1
    namespace: research
    uid: 5df2e1df-86b0-42d5-8800-1ce13f393c0e
    creationTimestamp: '2027-01-02T10:39:30Z'
    labels: {e2e.test/app: borrower, e2e.test/gang: borrower}
    annotations:
      slicepack.io/assigned-gang: borrower
      slicepack.io/assigned-slice: pool-1
      slicepack.io/gang: borrower
      slicepack.io/rank: '1'
      slicepack.io/wake: pool-1-1/1798886370020-1
      status.slicepack.io/not-modelled: it has a volume of the type "iscsi"
      status.slicepack.io/path: extender
  spec:
    volumes: *volumes
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    nodeName: pool-1-1
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status:
    phase: Running
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:30Z'
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:30Z'
    nominatedNodeName: pool-1-1
    startTime: '2027-01-02T10:39:30Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: blocker-0
    namespace: research
    uid: ea30c663-483c-4f32-b7f1-a2fdde403bb2
    creationTimestamp: '2027-01-02T10:39:31Z'
    labels: {e2e.test/app: blocker, e2e.test/gang: blocker}
    annotations:
      slicepack.io/assigned-gang: blocker
      slicepack.io/assigned-slice: pool-2
      slicepack.io/gang: blocker
      slicepack.io/rank: '0'
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    nodeName: pool-2-0
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: &status4
    phase: Running
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:31Z'
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:31Z'
    startTime: '2027-01-02T10:39:31Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: blocker-1
    namespace: research
    uid: 7ef4dea5-0038-40ba-89d1-0563f7ef988e
    creationTimestamp: '2027-01-02T10:39:31Z'
    labels: {e2e.test/app: blocker, e2e.test/gang: blocker}
    annotations:
      slicepack.io/assigned-gang: blocker
      slicepack.io/assigned-slice: pool-2
      slicepack.io/gang: blocker
      slicepack.io/rank: '1'
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    nodeName: pool-2-1
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status4
- apiVersion: v1
  kind: Pod
  metadata:
    name: holder-0-0
    namespace: research
    uid: 16defed3-b438-40fb-a8da-83ea95c8dd5f
    creationTimestamp: '2027-01-02T10:39:32Z'
    labels:
      e2e.test/app: holder-0
      e2e.test/gang: holder-0
      e2e.test/set: holder
    annotations:
      slicepack.io/gang: holder-0
      slicepack.io/gang-set: holder
      slicepack.io/gang-set-size: '3'
      slicepack.io/rank: '0'
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: &status5
    phase: Pending
    conditions:
    - type: PodScheduled
      status: 'False'
      lastTransitionTime: '2027-01-02T10:39:32Z'
      reason: Unschedulable
- apiVersion: v1
  kind: Pod
  metadata:
    name: holder-0-1
    namespace: research
    uid: d34b9af7-8234-4516-9ffd-217c8d11d43f
    creationTimestamp: '2027-01-02T10:39:32Z'
    labels:
      e2e.test/app: holder-0
      e2e.test/gang: holder-0
      e2e.test/set: holder
    annotations:
      slicepack.io/gang: holder-0
      slicepack.io/gang-set: holder
      slicepack.io/gang-set-size: '3'
      slicepack.io/rank: '1'
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status5
- apiVersion: v1
  kind: Pod
  metadata:
    name: holder-1-0
    namespace: research
    uid: 88f60005-71be-48f2-bf49-fadf636520f3
    creationTimestamp: '2027-01-02T10:39:32Z'
    labels:
      e2e.test/app: holder-1
      e2e.test/gang: holder-1
      e2e.test/set: holder
    annotations:
      slicepack.io/gang: holder-1
      slicepack.io/gang-set: holder
      slicepack.io/gang-set-size: '3'
      slicepack.io/rank: '0'
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status5
- apiVersion: v1
  kind: Pod
  metadata:
    name: holder-1-1
    namespace: research
    uid: 41c3a807-ea75-4720-aabe-777b8328c972
    creationTimestamp: '2027-01-02T10:39:32Z'
    labels:
      e2e.test/app: holder-1
      e2e.test/gang: holder-1
      e2e.test/set: holder
    annotations:
      slicepack.io/gang: holder-1
      slicepack.io/gang-set: holder
      slicepack.io/gang-set-size: '3'
      slicepack.io/rank: '1'
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status5
- apiVersion: v1
  kind: Pod
  metadata:
    name: holder-2-0
    namespace: research
    uid: 96fd7a37-593a-4914-95be-1db3163bb44c
    creationTimestamp: '2027-01-02T10:39:32Z'
    labels:
      e2e.test/app: holder-2
      e2e.test/gang: holder-2
      e2e.test/set: holder
    annotations:
      slicepack.io/gang: holder-2
      slicepack.io/gang-set: holder
      slicepack.io/gang-set-size: '3'
      slicepack.io/rank: '0'
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status5
- apiVersion: v1
  kind: Pod
  metadata:
    name: holder-2-1
    namespace: research
    uid: 0c4e0b21-c3ae-4d83-a55a-9e029682493f
    creationTimestamp: '2027-01-02T10:39:32Z'
    labels:
      e2e.test/app: holder-2
      e2e.test/gang: holder-2
      e2e.test/set: holder
    annotations:
      slicepack.io/gang: holder-2
      slicepack.io/gang-set: holder
      slicepack.io/gang-set-size: '3'
      slicepack.io/rank: '1'
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status5
- apiVersion: v1
  kind: Pod
  metadata:
    name: guest-0
    namespace: research
    uid: 5b8fa99f-e6e1-4ae2-87e9-f05306f1c36a
    creationTimestamp: '2027-01-02T10:39:42Z'
    labels: {e2e.test/app: guest, e2e.test/gang: guest}
    annotations:
      slicepack.io/assigned-gang: guest
      slicepack.io/assigned-slice: pool-3
      slicepack.io/gang: guest
      slicepack.io/interruptible: 'true'
      slicepack.io/rank: '0'
      status.slicepack.io/lenders: c53e3627a354bec3
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    nodeName: pool-3-0
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: &status6
    phase: Running
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:42Z'
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2027-01-02T10:39:42Z'
    startTime: '2027-01-02T10:39:42Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: guest-1
    namespace: research
    uid: d47a245a-fd55-43e8-beb4-1afc29355f0e
    creationTimestamp: '2027-01-02T10:39:42Z'
    labels: {e2e.test/app: guest, e2e.test/gang: guest}
    annotations:
      slicepack.io/assigned-gang: guest
      slicepack.io/assigned-slice: pool-3
      slicepack.io/gang: guest
      slicepack.io/interruptible: 'true'
      slicepack.io/rank: '1'
      status.slicepack.io/lenders: c53e3627a354bec3
      status.slicepack.io/path: direct
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    nodeName: pool-3-1
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status6
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: older
    namespace: research
    uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
    creationTimestamp: '2027-01-02T10:39:43Z'
    labels:
      batch.kubernetes.io/controller-uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
      batch.kubernetes.io/job-name: older
      controller-uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
      e2e.test/app: older
      e2e.test/gang: older
      job-name: older
  spec:
    parallelism: 2
    completions: 2
    backoffLimit: 1000
    selector:
      matchLabels: {batch.kubernetes.io/controller-uid: 02cd96ea-b380-491d-ad76-aebf1af5058e}
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
          batch.kubernetes.io/job-name: older
          controller-uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
          e2e.test/app: older
          e2e.test/gang: older
          job-name: older
      spec:
        containers: *containers2
        restartPolicy: Never
        nodeSelector: *nodeSelector4
        schedulerName: slicepack
    completionMode: Indexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
  status:
    startTime: '2027-01-02T10:39:43Z'
    active: 2
    terminating: 0
    ready: 0
- apiVersion: v1
  kind: Pod
  metadata:
    name: older-0-mvjqr
    namespace: research
    uid: 9f36c0d6-2c49-4f35-9f90-02fc17c03f43
    creationTimestamp: '2027-01-02T10:39:43Z'
    labels:
      batch.kubernetes.io/controller-uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
      batch.kubernetes.io/job-completion-index: '0'
      batch.kubernetes.io/job-name: older
      controller-uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
      e2e.test/app: older
      e2e.test/gang: older
      job-name: older
    annotations: {batch.kubernetes.io/job-completion-index: '0'}
    ownerReferences: &ownerReferences2
    - apiVersion: batch/v1
      kind: Job
      name: older
      uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
      controller: true
      blockOwnerDeletion: true
    finalizers: [batch.kubernetes.io/job-tracking]
  spec:
    containers: *containers
    restartPolicy: Never
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: &status7
    phase: Pending
    conditions:
    - type: PodScheduled
      status: 'False'
      lastTransitionTime: '2027-01-02T10:39:43Z'
      reason: Unschedulable
- apiVersion: v1
  kind: Pod
  metadata:
    name: older-1-lkk2b
    namespace: research
    uid: e1e23621-4d93-4bc5-b46d-907e2259291e
    creationTimestamp: '2027-01-02T10:39:43Z'
    labels:
      batch.kubernetes.io/controller-uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
      batch.kubernetes.io/job-completion-index: '1'
      batch.kubernetes.io/job-name: older
      controller-uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
      e2e.test/app: older
      e2e.test/gang: older
      job-name: older
    annotations: {batch.kubernetes.io/job-completion-index: '1'}
    ownerReferences: *ownerReferences2
    finalizers: [batch.kubernetes.io/job-tracking]
  spec:
    containers: *containers
    restartPolicy: Never
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status7
- apiVersion: v1
  kind: Pod
  metadata:
    name: newer-0
    namespace: research
    uid: 0c1e6255-cae1-41e5-83ed-b8cdf2fbac11
    creationTimestamp: '2027-01-02T10:39:44Z'
    labels: {e2e.test/app: newer, e2e.test/gang: newer}
    annotations: {slicepack.io/gang: newer, slicepack.io/rank: '0'}
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: &status8
    phase: Pending
    conditions:
    - type: PodScheduled
      status: 'False'
      lastTransitionTime: '2027-01-02T10:39:44Z'
      reason: Unschedulable
- apiVersion: v1
  kind: Pod
  metadata:
    name: newer-1
    namespace: research
    uid: 25a9a946-84de-46e2-b027-0c4665e0392e
    creationTimestamp: '2027-01-02T10:39:44Z'
    labels: {e2e.test/app: newer, e2e.test/gang: newer}
    annotations: {slicepack.io/gang: newer, slicepack.io/rank: '1'}
  spec:
    containers: *containers
    restartPolicy: Always
    nodeSelector: *nodeSelector4
    schedulerName: slicepack
    tolerations: *tolerations
    priority: 0
  status: *status8
