"""Using the status page in Chromium. Its API is canned, so any state is quick to reach."""

import pytest

from harness.browser import Browser, find_chromium
from harness.canned_status import CannedStatus, gang, in_minutes, run, team, tpu_slice
from harness.wait import until

pytestmark = pytest.mark.skipif(not find_chromium(), reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with Browser(find_chromium()) as browser:
        yield browser


@pytest.fixture
def api(browser):
    with CannedStatus() as api:
        yield api
        assert [error for error in browser.errors if "503" not in error] == []


def show(browser, url, **size):
    browser.open(url, **size)
    until(lambda: browser.texts("#summary b"), "the page to load")


def refresh(browser):
    """What the page does every few seconds."""
    browser.evaluate("refresh()")


def wait_texts(browser, selector, texts):
    def probe():
        assert browser.texts(selector) == texts
        return True

    until(probe, f"the texts of {selector}")


def card(name):
    return f'[data-gang="ml/{name}"]'


def tile(name):
    return f'[data-slice="{name}"]'


def has_focus(browser, selector):
    return browser.evaluate(f"document.activeElement.matches('{selector}')")


def cordoned(name):
    taken_out = tpu_slice(name, state="broken", cordoned=True, usableHosts=0)
    for host in taken_out["hosts"]:
        host.update(state="stranded", fault="cordoned")
    return taken_out


def test_a_dialog_follows_its_subject_to_the_end(browser, api):
    api.slices, api.gangs = [tpu_slice("a")], [gang("train")]
    show(browser, api.url)
    browser.click(card("train"))
    assert browser.texts("dialog[open] .badge")[0] == "waiting"
    run(api.gangs[0], api.slices[0])
    refresh(browser)
    assert browser.texts("dialog[open] .badge") == ["running"]
    assert browser.texts("dialog[open] td:nth-child(2)") == ["yes"] * 4
    api.gangs = []
    refresh(browser)
    assert "has ended" in browser.texts("dialog[open]")[0] and not browser.texts("dialog td")

    browser.press("Escape")
    wait_texts(browser, "dialog h2", [])
    browser.click(tile("a"))
    api.slices[0]["hosts"][1]["fault"] = "cordoned"
    refresh(browser)
    assert browser.texts("dialog[open] td:last-child") == ["", "cordoned", "", ""]
    api.failing = True
    refresh(browser)
    assert "last state seen" in browser.texts("dialog[open] .warning:not([hidden])")[0]
    api.failing, api.slices = False, []
    refresh(browser)
    assert "not in the cluster" in browser.texts("dialog[open]")[0]
    assert not browser.texts("dialog td, .warning:not([hidden])")


def test_the_address_holds_the_search_the_filter_and_the_selection(browser, api):
    odd = "a&b=c #d+%"
    api.slices = [tpu_slice("a"), tpu_slice("b"), tpu_slice("c", topology="8x8")]
    api.gangs = [run(gang("train"), api.slices[0]), gang(odd)]
    show(browser, api.url)
    browser.type("#search", "4x4")
    wait_texts(browser, "#fleet .name", ["a", "b"])
    browser.click('[data-state="free"]')
    browser.click(card(odd))
    address = browser.evaluate("location.href")

    browser.evaluate("history.back()")
    wait_texts(browser, "dialog[open] h2", [])
    assert browser.texts("#fleet .name") == ["b"]
    browser.evaluate("history.back()")
    wait_texts(browser, "#fleet .name", ["a", "b"])
    browser.evaluate("history.go(2)")
    wait_texts(browser, "dialog[open] h2", [f"ml/{odd}"])

    show(browser, address)
    assert browser.texts("dialog[open] h2") == [f"ml/{odd}"]
    assert browser.texts("#fleet .name") == ["b"]
    assert browser.evaluate("document.getElementById('search').value") == "4x4"
    browser.click("dialog button")
    until(lambda: browser.evaluate("location.hash") == "#q=4x4&state=free", "the address")


def test_a_mangled_address_still_shows_the_page(browser, api):
    api.slices = [tpu_slice("a")]
    show(browser, api.url + "#%zz&state=nonsense&gang=&slice=%ff")
    assert "not in the cluster" in browser.texts("dialog[open]")[0]
    browser.click("dialog button")
    wait_texts(browser, "dialog h2", [])
    browser.click("#fleet a")
    wait_texts(browser, "#fleet .name", ["a"])


def test_focus_and_scroll_position_outlast_a_refresh(browser, api):
    api.slices = [tpu_slice("a")]
    api.gangs = [gang(f"job-{i}") for i in range(60)]
    show(browser, api.url)
    browser.evaluate(f"document.querySelector('{card('job-29')}').focus()")
    browser.press("Tab")

    def top():
        return browser.evaluate("Math.round(document.activeElement.getBoundingClientRect().top)")

    assert has_focus(browser, card("job-30")) and browser.evaluate("scrollY") > 1000
    before = top()
    # Every card's age changes, and the cards above come and go.
    for each in api.gangs:
        each["created"] = in_minutes(-11)
    del api.gangs[:3]
    api.gangs.insert(5, gang("new"))
    refresh(browser)
    assert "11m old" in browser.texts(card("job-30"))[0]
    assert has_focus(browser, card("job-30")) and abs(top() - before) <= 1

    # Its card moves to another list, first behind its dialog and then under the focus.
    [subject] = [each for each in api.gangs if each["name"] == "job-30"]
    browser.press("Enter")
    wait_texts(browser, "dialog[open] h2", ["ml/job-30"])
    run(subject, api.slices[0])
    refresh(browser)
    assert has_focus(browser, "dialog button")
    browser.press("Escape")
    until(lambda: has_focus(browser, card("job-30")), "the card to have the focus again")
    subject["state"] = "degraded"
    refresh(browser)
    assert browser.texts(card("job-30") + " .title .badge") == ["degraded"]
    assert has_focus(browser, card("job-30"))


@pytest.mark.parametrize(
    ("trouble", "banner"),
    [({"failing": True}, "Cannot reach"), ({"mode": "syncing"}, "still reading")],
    ids=["failing", "syncing"],
)
def test_nothing_is_said_of_a_cluster_that_has_not_loaded(browser, api, trouble, banner):
    vars(api).update(trouble)
    browser.open(api.url)
    until(lambda: banner in "".join(browser.texts("#banner")), "the banner")
    browser.type("#search", "a")
    until(lambda: browser.evaluate("location.hash") == "#q=a", "the search")
    assert browser.texts("#summary, #queue, #fleet") == ["", "", "Nothing has loaded yet."]
    assert "last state" not in browser.texts("#banner")[0]

    api.failing, api.mode = False, "active"
    refresh(browser)
    assert browser.texts("#fleet") == ["The cluster has no TPU nodes."]


def test_a_search_finds_gangs_by_shape_state_and_team(browser, api):
    api.slices = [tpu_slice("a"), tpu_slice("b")]
    api.gangs = [
        run(gang("runner", team="vision"), api.slices[0]),
        gang("small", topology="4x4", reason="its team is at its limit"),
        gang("large", state="infeasible", reason="no node is in a v6e 8x8 slice", team="vision"),
    ]
    show(browser, api.url)
    for search, names in {
        "4x4": ["ml/small", "ml/runner"],
        "waiting": ["ml/small", "ml/large"],
        "Waiting 4x4": ["ml/small"],
        "8x8": ["ml/large"],
        "vision": ["ml/large", "ml/runner"],
    }.items():
        browser.type("#search", search)
        wait_texts(browser, "#queue .name", names)
    assert browser.texts("#queue h2 small") == ["1 of 2", "1"]

    browser.click('[data-state="free"]')
    assert browser.texts("#fleet") == ["The filter “free” hides 1 slice. Clear it"]
    browser.click("#fleet a")
    wait_texts(browser, "#fleet .name", ["a"])


def test_dialogs_are_in_natural_order_linked_both_ways_and_show_what_is_missing(browser, api):
    api.slices = [tpu_slice("a", 12, expectedHosts=16)]
    api.gangs = [run(gang("train", 12), api.slices[0]) | {"size": 13}]
    api.gangs[0]["members"][0]["slice"] = "a-sub-slice"
    show(browser, api.url)
    browser.click(card("train"))
    pods = [f"train-{i}" for i in range(12)]
    assert browser.texts("dialog td:first-child") == [*pods, "1 pod missing"]

    assert browser.texts("dialog a")[0] == "a-sub-slice"
    browser.click("dialog a")
    wait_texts(browser, "dialog[open] td:first-child", [*(f"a-{i}" for i in range(12)), "4 hosts"])
    assert browser.texts("dialog td:nth-child(2)")[-1] == "missing"
    browser.click("dialog a")
    wait_texts(browser, "dialog[open] h2", ["ml/train"])


def test_a_narrow_window_has_the_broken_count_on_its_first_screen(browser, api):
    api.slices = [tpu_slice("a"), tpu_slice("b", 3, state="broken", expectedHosts=4), cordoned("c")]
    api.gangs = [gang(f"{'long-' * 10}{i}", team="t" * 63, placeInLine=i + 1) for i in range(40)]
    show(browser, api.url, width=375, height=667)
    assert browser.texts("#summary .badge") == ["2 broken slices, 1 of them cordoned"]
    box = "document.querySelector('#summary .badge').getBoundingClientRect()"
    assert browser.evaluate(f"{box}.bottom < innerHeight && {box}.right < innerWidth")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 375
    browser.click("[data-gang]")
    assert browser.evaluate("dialog.scrollWidth <= dialog.clientWidth")


def test_a_card_has_the_place_in_line_the_start_estimate_and_the_team(browser, api):
    api.slices = [tpu_slice("a")]
    api.gangs = [
        gang("twelfth", placeInLine=12),
        gang("second", placeInLine=2, startsBy=in_minutes(190), team="vision"),
        gang("first", placeInLine=1, startsBy=in_minutes(-1)),
        gang("never", state="infeasible"),
        run(gang("runner", team="speech", standing="borrowed"), api.slices[0]),
    ]
    show(browser, api.url)
    expected = {
        "first": ["1st in line", "due to start"],
        "second": ["2nd in line", "starts within 4h", "team vision"],
        "twelfth": ["12th in line", "start unknown"],
        "never": [],
        "runner": ["team speech", "borrowed"],
    }
    assert browser.texts("#queue .name") == [f"ml/{name}" for name in expected]
    assert {name: browser.texts(card(name) + " .tags *") for name in expected} == expected


def test_tiles_show_lent_room_and_cordoned_slices(browser, api):
    lent, own = tpu_slice("lent"), tpu_slice("own")
    api.slices = [lent, own, cordoned("out")]
    api.gangs = [gang("big"), run(gang("guest"), lent), run(gang("owner"), own)]
    for host in lent["hosts"][:2]:
        host["heldFor"] = "ml/big"
    own["hosts"][0]["heldFor"] = "ml/owner"
    show(browser, api.url)
    assert browser.texts(tile("lent") + " .badge") == ["used", "lent"]
    assert browser.texts(tile("lent") + " .caption")[-1] == "held for ml/big"
    assert len(browser.texts(".host.lent")) == len(browser.texts(tile("lent") + " .host.lent")) == 2
    assert browser.texts(tile("own") + " .badge") == ["used"]
    assert browser.texts(tile("out") + " .badge") == ["broken", "cordoned"]
    browser.click('[data-state="cordoned"]')
    assert browser.texts("#fleet .name") == ["out"]

    browser.click(card("big"))
    browser.click("dialog a")
    wait_texts(browser, "dialog[open] td:nth-child(2)", ["lent", "lent", "used", "used"])
    assert browser.texts("dialog tr:nth-child(2) a") == ["ml/guest", "ml/big"]


def test_a_guest_and_the_holder_of_its_room_link_to_each_other(browser, api):
    lent, idle = tpu_slice("lent"), tpu_slice("idle", state="reserved", gangs=["ml/big"])
    api.slices = [lent, idle]
    api.gangs = [
        gang("big-0", set="big"),
        run(gang("guest", team="web", standing="borrowed"), lent),
    ]
    for used, held in zip(lent["hosts"], idle["hosts"], strict=True):
        used["heldFor"] = "ml/big"
        held.update(state="reserved", held=True, gang="ml/big")
    show(browser, api.url)
    assert browser.texts("#chips-reserved b, #chips-held b") == ["0", "16"]
    assert browser.texts(tile("idle") + " .caption") == ["reserved", "held for ml/big"]
    assert browser.texts(tile("lent") + " .caption")[1:] == [
        "borrowed by team web",
        "held for ml/big",
    ]

    browser.click(card("guest"))
    assert "Is a guest in room that is held for ml/big-0" in browser.texts("dialog p")
    browser.click("dialog p a")
    assert browser.texts("dialog[open] h2") == ["ml/big-0"]
    assert browser.texts("dialog p a") == ["idle", "lent", "ml/guest"]
    browser.click("dialog p:last-of-type a")
    assert browser.texts("dialog[open] h2") == ["ml/guest"]


def test_two_gangs_of_one_name_each_have_a_dialog(browser, api):
    api.slices = [tpu_slice("a")]
    api.gangs = [gang("web", id="new"), run(gang("web", id="old"), api.slices[0])]
    show(browser, api.url)
    for revision, state in (("old", "running"), ("new", "waiting")):
        browser.click(f'[data-id="{revision}"]')
        assert browser.texts("dialog[open] .badge")[0] == state
        browser.press("Escape")
        wait_texts(browser, "dialog h2", [])
    browser.click(tile("a"))
    browser.click("dialog a")
    assert browser.texts("dialog[open] .badge")[0] == "running"
    del api.gangs[1]
    refresh(browser)
    assert "has ended" in browser.texts("dialog[open]")[0]


@pytest.mark.parametrize("width", [375, 1280])
def test_a_few_keys_reach_the_queue_and_the_slices_and_a_filter_moves_nothing(browser, api, width):
    api.slices = [tpu_slice(f"pool-{i}") for i in range(140)]
    api.gangs = [run(gang("runner"), api.slices[0]), *(gang(f"job-{i}") for i in range(40))]
    api.teams = [team("t" * 63, guaranteed=123456, limit=1234567), team("web")]
    show(browser, api.url, width=width, height=667)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    for _ in range(4):
        browser.press("Tab")
    assert has_focus(browser, card("job-0"))

    show(browser, api.url, width=width, height=667)
    for key in ("Tab", "Tab", "Tab", "Enter", "Tab"):
        browser.press(key)
    assert has_focus(browser, '[data-state="used"]')
    position = browser.evaluate("scrollY")
    assert position > 0
    for key in ("Enter", "Tab", "Tab", "Tab", "Tab"):
        browser.press(key)
    assert browser.texts("#fleet .name") == ["pool-0"] and has_focus(browser, "#fleet a")
    assert browser.evaluate("scrollY") == position
    browser.press("Enter")
    assert len(browser.texts("#fleet .name")) == 140
    assert browser.evaluate("scrollY") == position and has_focus(browser, "#slices")


def test_a_search_finds_every_word_that_a_card_tile_or_row_shows(browser, api):
    api.slices = [tpu_slice("a"), tpu_slice("b", 3, state="broken", expectedHosts=4)]
    api.slices[1]["downAt"] = "2031-03-01T09:00:00Z"
    api.gangs = [
        run(gang("runner", team="speech", standing="borrowed"), api.slices[0]),
        gang("waiter", placeInLine=2, priority=7, set="pair", startsBy=in_minutes(190)),
    ]
    api.teams = [team("speech", guaranteed=1024)]
    show(browser, api.url)
    browser.evaluate("""globalThis.words = (node) =>
        node.data ?? [...node.childNodes].map(words).join(" ")""")
    shown = (card("runner"), card("waiter"), tile("a"), tile("b"), "#teams td:first-child")
    texts = [browser.evaluate(f"words(document.querySelector('{each}'))") for each in shown]
    for selector, text in zip(shown, texts, strict=True):
        search = " ".join(text.split())
        browser.type("#search", search)
        until(lambda: browser.evaluate("view().q") == search, "the search")  # noqa: B023
        assert browser.texts(selector), search


def test_long_names_with_a_common_start_are_shown_whole(browser, api):
    api.slices = [tpu_slice(f"gke-production-us-east5-tpu-v6e-reserved-{i}") for i in range(2)]
    show(browser, api.url, width=375)
    names = "[...document.querySelectorAll('#fleet .name')]"
    assert browser.evaluate(f"{names}.map((n) => n.scrollWidth <= n.clientWidth)") == [True] * 2
