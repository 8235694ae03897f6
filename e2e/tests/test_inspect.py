"""slices, gangs and explain: through a user's kubeconfig, and from the running scheduler."""

import json
import subprocess

import pytest

from harness import fleet
from harness import workloads as w
from harness.process import child_environment, free_port
from harness.tools import program, slicepack_program
from harness.wait import until


def run(*arguments, code=0, command=None, **env):
    command = command or [slicepack_program()]
    done = subprocess.run(
        [*command, *arguments], capture_output=True, text=True, env=child_environment() | env
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


def as_admin(cluster):
    return [f"--kubeconfig={cluster.plane.kubeconfig}"]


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
