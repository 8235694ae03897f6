# The events of 0.2.0 that carry a gang's status or are about a Job.
# Read from an API server after commit 1e59de3 had run on it. Fields were only left out.
- apiVersion: v1
  kind: Event
  metadata:
    name: holder-0-0.18f6eda0848d60e0
    namespace: research
    uid: 6ecceed2-64d7-46a9-b7fe-1df1415c648d
    creationTimestamp: '2027-01-02T10:39:34Z'
    annotations:
      status.slicepack.io/place-in-line: '1'
      status.slicepack.io/pod-uid: 16defed3-b438-40fb-a8da-83ea95c8dd5f
      status.slicepack.io/reason: needs 3 whole v6e 2x4 slices; of 5, 1 is free and 4 are in use (pool-0,
        pool-1, pool-2, ...); team research is guaranteed 8 chips of tpu-v6e-slice and uses 32; these
        24 would be borrowed; 1st in line, and keeping room as it frees up
      status.slicepack.io/reason-code: slices_busy
      status.slicepack.io/starts-by: ''
      status.slicepack.io/state: waiting
      status.slicepack.io/team: research
  involvedObject:
    kind: Pod
    namespace: research
    name: holder-0-0
    uid: 16defed3-b438-40fb-a8da-83ea95c8dd5f
    apiVersion: v1
  reason: GangQueued
  message: 'Gang set holder: needs 3 whole v6e 2x4 slices; of 5, 1 is free and 4 are in use (pool-0, pool-1,
    pool-2, ...); team research is guaranteed 8 chips of tpu-v6e-slice and uses 32; these 24 would be
    borrowed; 1st in line, and keeping room as it frees up; start: unknown'
  source: {component: slicepack}
  firstTimestamp: '2027-01-02T10:39:34Z'
  lastTimestamp: '2027-01-02T10:39:44Z'
  count: 2
  type: Warning
  reportingComponent: slicepack
- apiVersion: v1
  kind: Event
  metadata:
    name: newer-0.18f6eda350676f60
    namespace: research
    uid: 6e43871d-9973-4ea7-aa58-efa7b9fbd235
    creationTimestamp: '2027-01-02T10:39:46Z'
    annotations:
      status.slicepack.io/place-in-line: '3'
      status.slicepack.io/pod-uid: 0c1e6255-cae1-41e5-83ed-b8cdf2fbac11
      status.slicepack.io/reason: needs one whole v6e 2x4 slice; of 5, 5 are in use (pool-0, pool-1, pool-2,
        ...); team research is guaranteed 8 chips of tpu-v6e-slice and uses 32; these 8 would be borrowed;
        3rd in line
      status.slicepack.io/reason-code: slices_busy
      status.slicepack.io/starts-by: ''
      status.slicepack.io/state: waiting
      status.slicepack.io/team: research
  involvedObject:
    kind: Pod
    namespace: research
    name: newer-0
    uid: 0c1e6255-cae1-41e5-83ed-b8cdf2fbac11
    apiVersion: v1
  reason: GangQueued
  message: 'Gang newer: needs one whole v6e 2x4 slice; of 5, 5 are in use (pool-0, pool-1, pool-2, ...);
    team research is guaranteed 8 chips of tpu-v6e-slice and uses 32; these 8 would be borrowed; 3rd in
    line; start: unknown'
  source: {component: slicepack}
  firstTimestamp: '2027-01-02T10:39:46Z'
  lastTimestamp: '2027-01-02T10:39:46Z'
  count: 1
  type: Warning
  reportingComponent: slicepack
- apiVersion: v1
  kind: Event
  metadata:
    name: older-0-mvjqr.18f6eda314bd6320
    namespace: research
    uid: 654af999-3a8d-4586-af05-610de49c1606
    creationTimestamp: '2027-01-02T10:39:45Z'
    annotations:
      status.slicepack.io/place-in-line: '2'
      status.slicepack.io/pod-uid: 9f36c0d6-2c49-4f35-9f90-02fc17c03f43
      status.slicepack.io/reason: needs one whole v6e 2x4 slice; of 5, 5 are in use (pool-0, pool-1, pool-2,
        ...); team research is guaranteed 8 chips of tpu-v6e-slice and uses 32; these 8 would be borrowed;
        2nd in line
      status.slicepack.io/reason-code: slices_busy
      status.slicepack.io/starts-by: ''
      status.slicepack.io/state: waiting
      status.slicepack.io/team: research
  involvedObject:
    kind: Job
    namespace: research
    name: older
    uid: 02cd96ea-b380-491d-ad76-aebf1af5058e
    apiVersion: batch/v1
  reason: GangWaiting
  message: 'Gang older: needs one whole v6e 2x4 slice; of 5, 5 are in use (pool-0, pool-1, pool-2, ...);
    team research is guaranteed 8 chips of tpu-v6e-slice and uses 32; these 8 would be borrowed; 2nd in
    line; start: unknown'
  source: {component: slicepack}
  firstTimestamp: '2027-01-02T10:39:45Z'
  lastTimestamp: '2027-01-02T10:39:45Z'
  count: 1
  type: Warning
  reportingComponent: slicepack
- apiVersion: v1
  kind: Event
  metadata:
    name: own-0-v6mw4.18f6ed9f29440b41
    namespace: research
    uid: 8b55fbb3-7ee3-46a1-b3af-86d42cb57e49
    creationTimestamp: '2027-01-02T10:39:29Z'
  involvedObject:
    kind: Job
    namespace: research
    name: own
    uid: 0caa3072-d32f-4bc3-8c06-a67070eac068
    apiVersion: batch/v1
  reason: GangPlaced
  message: 'Placed on 1 slice: pool-0'
  source: {component: slicepack}
  firstTimestamp: '2027-01-02T10:39:29Z'
  lastTimestamp: '2027-01-02T10:39:29Z'
  count: 1
  type: Normal
  reportingComponent: slicepack
