"""slices, gangs and explain: through a user's kubeconfig, and from the running scheduler."""

import json

import pytest

from harness import fleet
from harness import workloads as w
from harness.commands import as_admin, run
from harness.process import free_port
from harness.tools import program, slicepack_program
from harness.wait import until


def as_reader(cluster, folder, resources):
    """A kubeconfig like GKE's: an exec plugin gives the token. It may only list `resources`."""
    cluster.kubectl("create", "serviceaccount", "reader")
    cluster.kubectl("create", "clusterrole", "reader", "--verb=list", f"--resource={resources}")
    subject = f"--serviceaccount={cluster.namespace}:reader"
    cluster.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", subject)
    version = "client.authentication.k8s.io/v1beta1"
    status = {"token": cluster.kubectl("create", "token", "reader").strip()}
    credential = folder / "credential.json"
    credential.write_text(
        json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    )
    user = {"exec": {"apiVersion": version, "command": "cat", "args": [str(credential)]}}
    plane = cluster.plane
    return plane.credentials.kubeconfig("reader", plane.url, user, cluster.namespace)


@pytest.mark.smoke
def test_the_kubectl_plugin_agrees_with_the_scheduler(cluster, tmp_path):
    cluster.add(fleet.slices(2), fleet.tpu_pool("short", hosts=3))
    kubeconfig = as_reader(cluster, tmp_path, "nodes,pods,events")
    cluster.start()
    for name in ("a", "b"):
        cluster.add(w.job(name))
        cluster.wait_whole(name)
    for name in ("c", "d"):
        cluster.add(w.job(name))
        cluster.wait_pending(name)
    until(lambda: len(cluster.events("GangWaiting")) >= 2, "the waiters' events")
    (tmp_path / "kubectl-slicepack").symlink_to(slicepack_program())

    def plugin(*arguments):
        command = [program("kubectl"), "slicepack"]
        path = f"{tmp_path}:/usr/bin:/bin"
        return run(*arguments, command=command, KUBECONFIG=str(kubeconfig), PATH=path).stdout

    def live(*arguments):
        return run(*arguments, f"--server={cluster.slicepack.url}").stdout

    for ask in (plugin, live):
        text = ask("explain", "d")
        assert f"Gang {cluster.namespace}/d: waiting" in text
        for fact in ("4x4", "2 are in use", "short has 3 of 4", "2nd in line"):
            assert fact in text
        for name in (f"{cluster.namespace}/d", cluster.pods("d")[2].name):
            [gang] = json.loads(ask("explain", name, "-o", "json"))["gangs"]
            assert (gang["name"], gang["placeInLine"]) == ("d", 2)
        assert [row.split()[1:3] for row in ask("gangs").splitlines()[1:]] == [
            ["a", "running"],
            ["b", "running"],
            ["c", "waiting"],
            ["d", "waiting"],
        ]
        assert ask("gangs", "-n", "default") == "No gangs.\n"
        assert json.loads(ask("slices", "-o", "json"))["slices"] == cluster.slicepack.slices()
    assert "lacks 1 host" in plugin("slices")
    assert "GangWaiting" in plugin("explain", "d")


def test_explain_tells_what_only_the_schedulers_know(cluster):
    cluster.scheduler.kill()
    cluster.add(fleet.slices(1))
    claim = [{"name": "data", "persistentVolumeClaim": {"claimName": "missing"}}]
    cluster.add(w.gang("train", w.tpu(volumes=claim)), w.gang("fits"))

    def explain(name):
        return run("explain", f"{cluster.namespace}/{name}", *as_admin(cluster)).stdout

    assert "persistentvolumeclaim missing does not exist" in explain("train")
    assert "is it running?" in explain("fits")
    assert " free " in run("slices", *as_admin(cluster)).stdout
    cluster.delete(cluster.pods("fits"))

    cluster.start({"gangs": {"assembleTimeout": "2s"}})
    until(lambda: '"missing" not found' in explain("train"), "kube-scheduler's refusal")
    cluster.delete(cluster.pods("train"))

    # It has the slice until the timeout, and must not seem to have it afterwards.
    cluster.add(w.gang("short")[:3])
    event = cluster.wait_event("GangIncomplete")
    until(lambda: "short: incomplete" in explain("short"), "the gang to let go")
    assert f"ago: {event['message']}" in explain("short")
    assert " free " in run("slices", *as_admin(cluster)).stdout


def test_explain_spots_a_forgotten_scheduler_name(cluster):
    cluster.add(w.job("train", w.tpu(schedulerName="default-scheduler")))
    until(lambda: len(cluster.pods("train")) == 4, "the Job's pods")
    text = run("explain", "train", "-n", cluster.namespace, *as_admin(cluster)).stdout
    assert "set schedulerName: slicepack" in text
    wrong = run("explain", "train", *as_admin(cluster), code=1)
    assert f"there is one in {cluster.namespace}" in wrong.stderr


def test_users_text_cannot_drive_the_terminal(cluster):
    owner = {"apiVersion": "x/v1", "kind": "X", "name": "a\x1b[2J\nb", "uid": "1"}
    template = w.merged(w.tpu(), {"metadata": {"ownerReferences": [owner | {"controller": True}]}})
    cluster.add(w.pod("owned", template))
    for command in (["gangs"], ["explain", "-A", "owned"]):
        text = run(*command, *as_admin(cluster)).stdout
        assert "\x1b" not in text and r"a\x1b[2J\nb" in text


def test_missing_rights_are_named(cluster, tmp_path):
    flag = f"--kubeconfig={as_reader(cluster, tmp_path, 'nodes')}"
    until(lambda: "cannot list pods" in run("gangs", flag, code=1).stderr, "a refusal of pods")
    cluster.kubectl("delete", "clusterrole", "reader")
    cluster.kubectl("create", "clusterrole", "reader", "--verb=list", "--resource=nodes,pods")
    assert "cannot list events" in until(lambda: run("gangs", flag), "the new rights").stderr


def test_mistakes_on_the_command_line_are_named(tmp_path):
    nobody = f"--server=127.0.0.1:{free_port()}"
    assert "cannot read http://127.0.0.1" in run("slices", nobody, code=1).stderr
    assert "not http or https" in run("slices", "--server=ftp://127.0.0.1", code=2).stderr
    assert "NAMESPACE/NAME" in run("explain", "ns/", nobody, code=2).stderr
    assert "--namespace" in run("explain", "a/b", "-n", "c", nobody, code=2).stderr
    assert "absent" in run("gangs", f"--kubeconfig={tmp_path}/absent", code=2).stderr


def test_a_bad_annotation_on_running_pods_leaves_their_gang_as_it_is(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.job("train"))
    for pod in cluster.wait_bound("train"):
        cluster.api.patch(pod.raw, w.asking({}, gang_sise=4, rank="first"))

    def row(*source):
        return run("gangs", *source).stdout.splitlines()[1].split()[1:4]

    assert row(*as_admin(cluster)) == ["train", "running", "4/4"]
    cluster.slicepack.restart()
    until(lambda: row(f"--server={cluster.slicepack.url}") == ["train", "running", "4/4"], "it")


def test_explain_takes_its_arguments_as_kubectl_does(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.job("train"), w.deployment("train-2"))
    until(lambda: len(cluster.pods()) == 8, "the pods")
    ns, admin = cluster.namespace, as_admin(cluster)

    def found(*arguments):
        gangs = json.loads(run(*arguments, "-o=json").stdout)["gangs"]
        return [(gang["namespace"], gang["name"]) for gang in gangs]

    for arguments in (
        ["explain", "job/train", "-n", ns, *admin],
        ["-n", ns, *admin, "explain", "jobs.batch/train"],
        [f"-n={ns}", "explain", "Job", "train", *admin],
        ["-A", "explain", "job/train", *admin],
        ["explain", f"pod/{cluster.pods('train')[1].name}", "-A", *admin],
        [f"--server={cluster.slicepack.url}", "explain", "job/train"],
    ):
        assert found(*arguments) == [(ns, "train")], arguments
    assert found("explain", "deploy/train-2", "-n", ns, *admin) == [(ns, "train-2")]
    wrong = run("explain", "sts/train", "-n", ns, *admin, code=1)
    assert 'no StatefulSet is named "train"' in wrong.stderr
    assert found("-n", "serve", "gangs", *admin) == []

    cluster.add_namespace("job")
    cluster.add(w.merged(w.job("train"), {"metadata": {"namespace": "job"}}))
    until(lambda: len(cluster.pods("train")) == 8, "the other Job's pods")
    assert found("explain", "job/train", *admin) == [("job", "train")]
    assert found("explain", "job/train", "-n", ns, *admin) == [(ns, "train")]
    cluster.api.delete(cluster.api.get("Job", "train", "job"))
    until(lambda: len(cluster.pods("train")) == 4, "its pods to go")


def test_the_shell_completes_commands_flags_and_names(cluster, tmp_path):
    cluster.add(fleet.slices(2), w.job("train"))
    until(lambda: len(cluster.pods()) == 4, "the pods")
    for name in ("slicepack", "kubectl-slicepack", "kubectl_complete-slicepack"):
        (tmp_path / name).symlink_to(slicepack_program())
    env = {"KUBECONFIG": str(cluster.plane.kubeconfig), "PATH": f"{tmp_path}:/usr/bin:/bin"}

    def through_kubectl(*words):
        command = [program("kubectl"), "__complete", "slicepack"]
        return run(*words, command=command, **env).stdout.split()

    assert through_kubectl("ex") == ["explain", ":4"]
    assert through_kubectl("drain", "--d") == ["--dry-run", ":4"]
    assert through_kubectl("drain", "") == ["pool-0", "pool-1", ":4"]
    assert through_kubectl("gangs", "-n", "test-") == [cluster.namespace, ":4"]
    assert through_kubectl("explain", "-n", cluster.namespace, "job/") == ["job/train", ":4"]
    assert through_kubectl("simulate", "-f", "") == [":0"]

    line = f"slicepack explain --namespace={cluster.namespace} tr"
    script = 'source <(slicepack completion bash); _slicepack; echo "${COMPREPLY[@]}"'
    typed = {"COMP_LINE": line, "COMP_POINT": str(len(line))}
    assert run("-c", script, command=["/bin/bash"], **env, **typed).stdout == "train\n"
