"""A real Kubernetes control plane on loopback, for the tests, the demo and the benchmarks.

`Cluster` is the way in. `fleet` builds nodes, `workloads` builds what users submit, and
`operators` builds the pods of controllers that kube-controller-manager does not have.
"""
