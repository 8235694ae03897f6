"""What someone with rights in one namespace can find out."""

import json
import re

import pytest

from harness import fleet, operators
from harness import workloads as w
from harness.commands import as_admin, as_user, run
from harness.wait import next_second, until

READ = ("get,list", "pods,events,jobs.batch,deployments.apps")


def elsewhere(item):
    return w.merged(item, {"metadata": {"namespace": "rivals"}})


def events_on(cluster, kind, reason=None):
    return [e for e in cluster.events(reason) if e["involvedObject"]["kind"] == kind]


def wait_said(cluster, kind, reason, pattern=""):
    def probe():
        events = events_on(cluster, kind, reason)
        matching = [event for event in events if re.search(pattern, event["message"])]
        assert matching, [event["message"] for event in events]
        return matching[0]

    return until(probe, f"{reason} /{pattern}/ on a {kind}")


def test_explain_and_gangs_follow_the_place_in_line(cluster):
    cluster.add_namespace("rivals")
    cluster.add(fleet.slices(2))
    user = as_user(cluster, READ)
    cluster.start()
    cluster.add(w.job("done-soon"), elsewhere(w.job("secret-a")))
    for name in ("done-soon", "secret-a"):
        cluster.wait_whole(name)
    cluster.add(elsewhere(w.job("secret-b")))
    cluster.wait_gang("secret-b", "waiting")
    next_second()
    cluster.add(w.job("train"))
    cluster.wait_gang("train", "waiting")
    next_second()
    cluster.add(w.gang("bare"))

    def gangs():
        listed = json.loads(run("gangs", "-o", "json", user).stdout)["gangs"]
        return {gang["name"]: (gang["state"], gang["placeInLine"]) for gang in listed}

    expected = {"done-soon": ("running", None), "train": ("waiting", 2), "bare": ("waiting", 3)}
    until(lambda: gangs() == expected, "the places in line")
    text = run("explain", "job/train", user).stdout
    assert "2 are in use" in text and "2nd in line" in text
    assert re.search(r"Start: +unknown", text)
    assert "2nd in line; start: unknown" in cluster.kubectl("describe", "job", "train")
    assert "this is the namespace" in run("gangs", user).stderr
    for command in (["gangs", "-A"], ["top", "-A"], ["gangs", "-n", "rivals"]):
        assert "cannot list" in run(*command, user, code=1).stderr

    cluster.finish("secret-a")
    until(lambda: gangs()["train"] == ("waiting", 1), "it to move up")
    [event] = events_on(cluster, "Job", "GangWaiting")
    assert event["count"] > 1 and "1st in line" in event["message"]
    cluster.finish("done-soon")
    cluster.wait_whole("train")
    assert gangs()["train"] == ("running", None)


def test_a_tenant_sees_its_standing_its_teams_use_and_what_is_free(cluster):
    for name in ("secret-mate", "secret-rival"):
        cluster.add_namespace(name)
    cluster.add(fleet.slices(5))
    user = as_user(cluster, READ)
    ours = {"namespaces": [cluster.namespace, "secret-mate"], "guaranteed": {fleet.V6E: 32}}
    theirs = {"namespaces": ["secret-rival"], "guaranteed": {fleet.V6E: 16}}
    cluster.start({"teams": {"ours": ours | {"limit": {fleet.V6E: 64}}, "secret-team": theirs}})

    def ask(*command):
        return json.loads(run(*command, "-o", "json", user).stdout)

    # Before it has submitted anything.
    shape = {"accelerator": fleet.V6E, "topology": "4x4", "slices": 5, "free": 5, "broken": 0}
    assert until(lambda: ask("slices"), "the first report")["shapes"] == [shape]

    for namespace in ("secret-mate", "secret-rival"):
        cluster.add(w.merged(w.job(namespace), {"metadata": {"namespace": namespace}}))
        cluster.wait_whole(namespace)
    for name in ("first", "second"):
        next_second()
        cluster.add(w.job(name))
        cluster.wait_whole(name)
    # A new leader goes on with the same event.
    cluster.slicepack.restart()

    def standings():
        return {gang["name"]: (gang["team"], gang["standing"]) for gang in ask("gangs")["gangs"]}

    expected = {"first": ("ours", "guaranteed"), "second": ("ours", "borrowed")}
    until(lambda: standings() == expected and ask("slices")["shapes"][0]["free"] == 1, "the report")
    assert len(events_on(cluster, "Namespace")) == 1
    top = ask("top")
    assert [(row["namespace"], row["used"]) for row in top["usage"]] == [(cluster.namespace, 32)]
    [total] = top["teams"]
    assert [total[key] for key in ("guaranteed", "limit", "used", "borrowed")] == [32, 64, 48, 16]
    as_served = run("top", "-o", "json", f"--server={cluster.slicepack.url}").stdout
    assert total in json.loads(as_served)["teams"]

    texts = [run(*each, user).stdout for each in (["top"], ["slices"], ["explain", "second"])]
    assert re.search(r"ours +tpu-v6e-slice +32 +64 +48 +0 +16", texts[0])
    assert re.search(r"tpu-v6e-slice +4x4 +5 +1 +0", texts[1])
    assert re.search(r"Team: +ours \(borrowed\)", texts[2])
    assert "secret" not in "".join(texts) + cluster.kubectl("get", "events", "-o", "json")


def test_a_tenant_without_a_report_is_told_when_one_comes(cluster):
    user = as_user(cluster, READ)
    cluster.start()
    assert "has a pod for slicepack" in run("slices", user, code=1).stderr


@pytest.mark.parametrize("build", [w.deployment, w.stateful_set])
def test_kubectl_describe_shows_why_a_workload_waits(cluster, build):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.gang("first"))
    cluster.wait_whole("first")
    [workload] = cluster.add(build("serve"))
    event = wait_said(cluster, workload["kind"], "GangWaiting", "1st in line")
    assert event["involvedObject"]["uid"] == workload["metadata"]["uid"]
    assert "1st in line" in cluster.kubectl("describe", workload["kind"], "serve")
    cluster.finish("first")
    wait_said(cluster, workload["kind"], "GangPlaced", "pool-0")
    cluster.wait_whole("serve")


def test_events_reach_the_custom_kinds_above_their_pods(cluster):
    kinds = {
        "JobSet": "jobset.x-k8s.io/v1alpha2",
        "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
    }
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    uids = {}
    for kind, api_version in kinds.items():
        group, version = api_version.split("/")
        plural = kind.lower() + "s"
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        cluster.api.send("POST", path, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
        item = json.dumps({"apiVersion": api_version, "kind": kind, "metadata": {"name": plural}})
        create = ["create", "-f", "-", "-o", "jsonpath={.metadata.uid}"]
        uids[kind] = until(lambda: cluster.kubectl(*create, stdin=item), kind)  # noqa: B023
    cluster.start()
    children = operators.job_set("jobsets", 2)
    for child in children:
        for tags in child["spec"]["template"]["metadata"].values():
            tags[operators.JOBSET + "jobset-uid"] = uids["JobSet"]
    cluster.add(children, operators.leader_worker_group("leaderworkersets"))
    cluster.add(operators.ray_replica("ray"))
    for kind in kinds:
        assert wait_said(cluster, kind, "GangInfeasible")["involvedObject"]["uid"] == uids[kind]
        assert "no node is in a" in cluster.kubectl("describe", kind, kind.lower() + "s")
    assert len(events_on(cluster, "JobSet", "GangInfeasible")) == 1
    assert wait_said(cluster, "RayCluster", "GangInfeasible")["involvedObject"]["name"] == "ray"


def test_a_preempted_job_has_its_story_without_the_preemptors_name(cluster):
    cluster.add_namespace("rivals")
    cluster.add(fleet.slices(1), w.priority_class("high", 100))
    user = as_user(cluster, READ)
    cluster.start({"gangs": {"suspendVictims": False}})
    cluster.add(w.job("train", backoffLimit=0))
    cluster.wait_whole("train")
    cluster.add(elsewhere(w.job("secret", w.tpu(priorityClassName="high"))))
    cluster.wait_whole("secret")
    wait_said(cluster, "Job", "GangEnded", "on 16 chips: evicted")
    cluster.wait_gone("train")

    def story():
        text = run("explain", "train", user).stdout
        assert f"Job {cluster.namespace}/train: failed (BackoffLimitExceeded" in text, text
        return text

    text = until(story, "the Job to fail")
    assert re.search(r"(?s)GangPlaced.*Preempted by gang <another namespace's> \(priority", text)
    assert "secret" not in text + json.dumps(events_on(cluster, "Job"))

    cluster.delete(cluster.api.get("Job", "train", cluster.namespace))
    [told] = json.loads(run("explain", "job/train", "-o", "json", user).stdout)["workloads"]
    assert told["state"] == "no longer exists"
    assert "GangEvicted" in [event["reason"] for event in told["events"]]


def test_suspended_and_finished_workloads_are_explained_and_their_usage_logged(cluster):
    cluster.add(fleet.slices(1))
    user = as_user(cluster, READ)
    cluster.start()
    queued = w.labelled(w.job("queued", suspend=True), {"kueue.x-k8s.io/queue-name": "tpus"})
    cluster.add(w.job("train", suspend=True), queued, w.gang("bare"))
    bare = cluster.wait_bound("bare")
    cluster.add(w.job("train-2"))
    cluster.wait_pending("train-2")
    assert run("explain", "train", user).stdout.startswith(f"Job {cluster.namespace}/train: susp")
    assert 'until Kueue admits it from the queue "tpus"' in run("explain", "queued", user).stdout
    cluster.delete(bare)
    cluster.wait_whole("train-2")
    cluster.finish("train-2")
    wait_said(cluster, "Job", "GangEnded", "succeeded")
    until(lambda: "train-2: completed" in run("explain", "train-2", user).stdout, "its end")
    assert "GangPlaced" in run("explain", "bare", user).stdout
    assert "is named" in run("explain", "nothing", user, code=1).stderr

    lines = [json.loads(line) for line in cluster.slicepack.log().splitlines()]
    ends = {line["gang"]: line for line in lines if "duration_ms" in line}
    assert {name: (e["outcome"], e["chips"], e["accelerator"]) for name, e in ends.items()} == {
        f"{cluster.namespace}/bare": ("deleted", 16, fleet.V6E),
        f"{cluster.namespace}/train-2": ("succeeded", 16, fleet.V6E),
    }


def test_a_waiting_job_is_warned_of_its_own_deadline(cluster):
    user = as_user(cluster, READ)
    cluster.start()
    cluster.add(w.job("timed", activeDeadlineSeconds=3600), w.job("patient"))
    event = wait_said(cluster, "Job", "DeadlineRunning", r"\(3600\) runs while it waits")
    assert re.search(
        f"Warning: +{re.escape(event['message'])}", run("explain", "timed", user).stdout
    )
    assert "Warning:" not in run("explain", "patient", user).stdout
    assert events_on(cluster, "Job", "DeadlineRunning") == [event]


def test_advice_on_size_is_given_only_to_a_job_that_is_too_small(cluster):
    cluster.add(fleet.slices(2))
    cluster.kubectl("create", "quota", "pods", "--hard=pods=5")
    status = json.dumps({"status": {"hard": {"pods": "5"}, "used": {"pods": "0"}}})
    cluster.kubectl("patch", "quota", "pods", "--subresource=status", "-p", status)
    cluster.start({"gangs": {"assembleTimeout": "1s"}})
    cluster.add(w.job("small", count=3))
    cluster.wait_gang("small", "incomplete", "3 of its 4 pods; set the Job's parallelism")
    cluster.add(w.job("right"))
    cause = "2 of its 4 pods; its Job cannot create the others .FailedCreate: exceeded quota"
    cluster.wait_gang("right", "incomplete", cause)
    wait_said(cluster, "Job", "GangIncomplete", cause)

    def explain(name):
        return run("explain", f"{cluster.namespace}/{name}", *as_admin(cluster)).stdout

    assert re.search(f"Why: .*{cause}", explain("right"))
    assert re.search("Why: .*parallelism and completions to 4", explain("small"))
    said = [pod.message for pod in cluster.history("right")]
    said += [e["message"] for e in cluster.events() if "right" in e["involvedObject"]["name"]]
    assert not [text for text in said if "parallelism" in text]
