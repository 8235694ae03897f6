"""The two outcomes side by side, slice by slice. Colour only repeats what the text says."""

import os
import re
import sys
import textwrap

from demo.story import CHIPS, CPU_POOL, HOSTS, JOBS, SLICES, WEB, WEB_PODS, Outcome

WIDTH = 96
_BOLD, _DIM, _RED, _GREEN = "1", "2", "31", "32"
_JOB_COLOURS = dict(zip(JOBS, ("1;36", "1;33", "1;35", "1;34", "1;32"), strict=True))


def paint(text: str, colour: str) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.getenv("TERM") == "dumb"
    return text if plain else f"\033[{colour}m{text}\033[0m"


def bold(text: str) -> str:
    return paint(text, _BOLD)


def wrap(text: str, indent: int = 0) -> str:
    margin = " " * indent
    return textwrap.fill(
        text, WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )


def _pad(text: str, width: int) -> str:
    return text + " " * (width - len(re.sub(r"\033\[[\d;]*m", "", text)))


def _row(title: str, left: str, right: str) -> str:
    return f"  {_pad(title, 18)}{_pad(left, 36)}  {right}".rstrip()


def _node(outcome: Outcome, name: str, width: int) -> str:
    if name not in outcome.pools:
        return paint(" " + "-" * width + " ", _DIM)
    apps = [pod.app for pod in outcome.on(name)]
    jobs = [paint(letter, _JOB_COLOURS[letter]) for letter, job in JOBS.items() if job in apps]
    return f"[{_pad(''.join(jobs) + '*' * apps.count(WEB), width)}]"


def _slice(outcome: Outcome, name: str) -> str:
    return " ".join(_node(outcome, f"{name}-{i}", 3) for i in range(HOSTS))


def _cpu_nodes(outcome: Outcome) -> str:
    names = sorted(node for node, pool in outcome.pools.items() if pool == CPU_POOL)
    return " ".join(_node(outcome, name, 9) for name in names)


def _verdict(outcome: Outcome, job: str) -> str:
    pools = outcome.pools_of(job)
    if outcome.is_whole(job):
        return paint(f"whole on {pools[0]}", _GREEN)
    if not pools:
        return "waits, and holds nothing"
    slices = len(set(pools))
    where = f"split over {slices} slices" if slices > 1 else f"stuck on {pools[0]}"
    return paint(where + (f", {len(pools)} of {HOSTS} pods" if len(pools) < HOSTS else ""), _RED)


def _cpu_pods(outcome: Outcome) -> str:
    pools = outcome.pools_of(WEB)
    astray = len(pools) - pools.count(CPU_POOL)
    if astray:
        return paint(f"{astray} of {WEB_PODS} on TPU hosts", _RED)
    return paint(f"{len(pools)} of {WEB_PODS} on CPU nodes", _GREEN)


def _totals(outcome: Outcome) -> tuple[str, str]:
    whole = [job for job in JOBS.values() if outcome.is_whole(job)]
    stuck = sum(len(outcome.pools_of(job)) for job in JOBS.values() if job not in whole)
    chips = f"{len(whole) * HOSTS * CHIPS} working, {stuck * CHIPS} wasted"
    return bold(f"{len(whole)} of {len(JOBS)}"), bold(chips)


def comparison(alone: Outcome, ours: Outcome) -> str:
    legend = "[A  ] a host with a pod of job A     * a CPU pod     --- a missing host"
    jobs, chips = zip(_totals(alone), _totals(ours), strict=True)
    return "\n".join(
        [
            _row("", bold("kube-scheduler alone"), bold("with slicepack")),
            *(_row(name, _slice(alone, name), _slice(ours, name)) for name in SLICES),
            _row("CPU nodes", _cpu_nodes(alone), _cpu_nodes(ours)),
            " " * 20 + paint(legend, _DIM),
            "",
            *(
                _row(f"job {letter}", _verdict(alone, job), _verdict(ours, job))
                for letter, job in JOBS.items()
            ),
            _row("CPU pods", _cpu_pods(alone), _cpu_pods(ours)),
            "",
            _row(bold("Jobs that can run"), *jobs),
            _row(bold("TPU chips"), *chips),
        ]
    )
