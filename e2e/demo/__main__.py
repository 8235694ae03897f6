"""Shows the same TPU jobs without and with slicepack, on a real Kubernetes control plane."""

import argparse
import contextlib
import sys
from collections.abc import Callable

from demo import keep, story
from demo.drawing import bold, comparison, wrap
from harness import console
from harness.cluster import Cluster
from harness.console import step
from harness.control_plane import ControlPlane
from harness.schedulers import KubeScheduler, Slicepack, shipped_profile
from harness.tools import slicepack_program

INTRODUCTION = (
    f"{len(story.JOBS)} Indexed Jobs each need all {story.HOSTS} hosts of one TPU v6e 4x4 slice: a "
    "job on part of a slice, or across two, hangs. The fleet has "
    f"{len(story.SLICES)} slices, one of which has lost a host, and 2 CPU nodes for "
    f"{story.WEB_PODS} CPU pods. The control plane is real; the nodes are only Node objects."
)


def next_steps(cluster: Cluster, waiter: str, runner: str) -> str:
    url = cluster.slicepack.url
    return f"""{bold("The cluster is still up.")} Its status page is at {url}/

  export KUBECONFIG={cluster.plane.kubeconfig}
  ./dev run kubectl get pods -o wide
  build/slicepack slices
  build/slicepack explain {waiter}
  ./dev run kubectl delete job {runner}     # {waiter} then starts at once
  ./dev demo --stop                      # when you are done"""


def demo(linger: Callable[[], object] | None = None) -> int:
    slicepack_program()
    print(f"\n{wrap(INTRODUCTION)}\n")
    with contextlib.ExitStack() as stack:
        plane = stack.enter_context(ControlPlane())
        with step(f"Starting etcd, kube-apiserver and kube-controller-manager {plane.version}"):
            plane.start()
        scheduler = KubeScheduler(plane)
        stack.callback(scheduler.kill)
        cluster = stack.enter_context(Cluster(plane, Slicepack(plane), scheduler, "default"))
        stack.callback(console.shield_clean_up)

        with step("Adding the nodes, labelled as on GKE"):
            cluster.add(story.nodes())
        with step("Submitting the workloads to kube-scheduler alone"):
            cluster.run_scheduler(shipped_profile(None))
            alone = story.submit(cluster)
        with step("Removing them, and starting slicepack as kube-scheduler's extender"):
            scheduler.kill()
            plane.wipe_workloads()
            cluster.wait_gone()
            cluster.start()
        with step("Submitting the same workloads again"):
            ours = story.submit(cluster)
            cluster.check()

        print(f"\n{comparison(alone, ours)}\n")
        running = [job for job in story.JOBS.values() if ours.is_whole(job)]
        waiting = {letter: job for letter, job in story.JOBS.items() if job not in running}
        for letter, job in waiting.items():
            print(f"Job {letter} waits, and slicepack says why:")
            print(wrap(cluster.gang(job)["reason"], indent=2), end="\n\n")
        if linger:
            print(next_steps(cluster, min(waiting.values()), running[0]))
            linger()
    print("The cluster is stopped and its files are removed. To explore it: ./dev demo --keep")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--keep", action="store_true", help="leave the cluster up, to explore it")
    mode.add_argument("--stop", action="store_true", help="end the cluster that --keep left")
    arguments = parser.parse_args()
    if arguments.stop:
        return keep.stop()
    return keep.in_background(demo) if arguments.keep else demo()


sys.exit(console.run(main))
