import random
import shutil
from contextlib import suppress

import pytest

from flankwatch.events import NoticeEvent
from flankwatch.store import History, Store, StoreError, changes, salvage, writer
from flankwatch.store.spare import Spare
from tests.logs import alarm, capture, cut, fill, full_disk
from tests.waiting import until

PAGE = 4096
CUTS = [cut("a", number) for number in range(1, 301)]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(writer, "RETRY_S", 0.02)


def logged(folder):
    """The events, and apart from them the notices' words."""
    events = [each.event for each in History(folder).events()]
    notices = " ".join(event.message for event in events if isinstance(event, NoticeEvent))
    return [event for event in events if not isinstance(event, NoticeEvent)], notices


def spoil(path, page):
    with path.open("r+b") as file:
        file.seek(page * PAGE)
        file.write(random.Random(page).randbytes(PAGE))


def page_of(path, text):
    return path.read_bytes().index(text) // PAGE


def test_what_is_committed_on_a_full_disk_is_written_when_it_returns(tmp_path):
    with Store(tmp_path, "mill") as store:
        with full_disk():
            store.commit(CUTS[:5], {"latched": b"alarm"}, [capture("x")])
            until(lambda: not store.health().ok)
            store.commit(CUTS[5:10], {"edge": b"10"})
            assert not store.flush(0.05)
            assert "held in memory" in store.health().detail
        assert store.flush(60)
        assert store.health().ok
    assert logged(tmp_path)[0] == CUTS[:10]
    assert History(tmp_path).documents() == {"latched": b"alarm", "edge": b"10"}
    assert History(tmp_path).capture("x")


@pytest.mark.parametrize("before", [{}, {"latched": b"alarm"}])
def test_a_start_on_a_full_disk_still_finds_its_state(tmp_path, before):
    if before:
        fill(tmp_path, [], documents=before)
    with full_disk():
        assert History(tmp_path).documents() == before
        store = Store(tmp_path, "mill")
        assert store.load() == before
        store.commit(CUTS[:1])
        assert not store.health().ok
    store.close()
    assert logged(tmp_path)[0] == CUTS[:1]


def test_memory_is_bounded_while_the_disk_is_full_and_drops_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "MAX_HELD_EVENT_BYTES", 100_000)
    monkeypatch.setattr(changes, "MAX_HELD_CAPTURE_BYTES", 1000)
    monkeypatch.setattr(writer, "RETRY_S", 60)  # a retry under way as the disk returns would save a second batch
    with Store(tmp_path, "mill") as store, full_disk():
        store.commit([alarm("x")], captures=[capture("x"), capture("y")])
        until(lambda: not store.health().ok)
        for event in CUTS:
            store.commit([event], {"edge": b"%d" % event.cut})
    (first, *kept), notices = logged(tmp_path)
    assert first == alarm("x")
    assert 10 < len(kept) < 25
    assert kept == CUTS[-len(kept) :]
    assert f"Dropped {len(CUTS) - len(kept)} events" in notices
    assert "Dropped 1 captures" in notices
    assert History(tmp_path).documents() == {"edge": b"300"}


def test_a_file_that_is_no_database_is_set_aside_unchanged(tmp_path):
    garbage = random.Random(0).randbytes(50_000)
    (tmp_path / "agent.db").write_bytes(garbage)
    with Store(tmp_path, "mill") as store:
        store.commit(CUTS[:1])
        assert store.flush(60)
        (kept,) = tmp_path.glob("damaged-*/agent.db")
        assert kept.read_bytes() == garbage
        assert str(kept.parent) in store.health().detail
        kept.parent.rename(tmp_path / "seen")
        until(lambda: store.health().ok)
    events, notices = logged(tmp_path)
    assert events == CUTS[:1]
    assert "was damaged" in notices


def test_a_disk_that_keeps_damaging_the_file_is_not_filled_with_copies(tmp_path):
    (tmp_path / "agent.db").write_bytes(b"?" * PAGE)
    with Store(tmp_path, "mill") as store:
        store.commit(documents={"latched": b"alarm"})
        assert store.flush(60)
        (tmp_path / "damage-seen").touch()
        until(lambda: "damaged again" in store.health().detail)
        assert len(list(tmp_path.glob("damaged-*"))) == 1
    assert History(tmp_path).documents() == {"latched": b"alarm"}


def test_damage_that_a_reader_meets_is_repaired_at_the_cost_of_one_page(tmp_path):
    path = fill(tmp_path, CUTS, documents={"latched": b"alarm"}) / "agent.db"
    spoil(path, page_of(path, b'"cut":150,'))
    with Store(tmp_path, "mill") as store:
        with pytest.raises(StoreError, match="damaged"):
            logged(tmp_path)
        until(lambda: "is kept in" in store.health().detail)
    events, _ = logged(tmp_path)
    lost = [event.cut for event in CUTS if event not in events]
    assert 150 in lost
    assert len(lost) <= 10
    assert History(tmp_path).documents() == {"latched": b"alarm"}


def test_state_in_memory_outlives_a_file_that_is_destroyed_or_deleted(tmp_path):
    path = fill(tmp_path, CUTS, documents={"latched": b"alarm"}) / "agent.db"
    with Store(tmp_path, "mill") as store:
        store.commit(CUTS[:1])
        assert store.flush(60)
        path.write_bytes(bytes(path.stat().st_size))
        until(lambda: "is kept in" in store.health().detail)
        store.commit(CUTS[:1], {"edge": b"1"})
        assert store.flush(60)
        assert History(tmp_path).documents() == {"latched": b"alarm", "edge": b"1"}
        path.unlink()
        store.commit(CUTS[1:2])
    assert History(tmp_path).documents() == {"latched": b"alarm", "edge": b"1"}
    assert logged(tmp_path)[0] == CUTS[1:2]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"?" * PAGE),
        lambda path: path.write_bytes(path.read_bytes().replace(b"breakage", b"brEakage")),
        lambda path: path.write_bytes(b""),
        lambda path: path.unlink(),
    ],
    ids=["destroyed", "one bit", "emptied", "deleted"],
)
def test_state_that_is_unreadable_at_the_start_comes_from_the_spare_copy(tmp_path, damage):
    fill(tmp_path, [], documents={"edge": b"1", "answered": b"overload"})
    with Store(tmp_path, "mill") as store:
        for documents in ({"edge": b"2"}, {"latched": b"breakage", "answered": None}):
            store.commit(documents=documents)
            assert store.flush(60)
    damage(tmp_path / "agent.db")
    with Store(tmp_path, "mill") as store:
        assert store.load() == {"edge": b"2", "latched": b"breakage"}
    assert History(tmp_path).documents() == store.load()
    assert [each.event.kind for each in History(tmp_path).events()] == ["damaged"]


def test_a_start_with_a_damaged_file_on_a_full_disk_finds_its_state(tmp_path):
    path = fill(tmp_path, [], documents={"latched": b"breakage"}) / "agent.db"
    spoil(path, page_of(path, b"breakage"))
    with full_disk():
        store = Store(tmp_path, "mill")
        assert store.load() == {"latched": b"breakage"}
    store.close()
    assert History(tmp_path).documents() == {"latched": b"breakage"}


def test_a_damaged_spare_copy_troubles_nothing_and_is_made_again(tmp_path):
    (fill(tmp_path, [], documents={"edge": b"1"}) / "spare.db").write_bytes(b"?" * PAGE)
    with Store(tmp_path, "mill") as store:
        until(lambda: Spare(tmp_path, dict).read() == {"edge": b"1"})
        assert store.health().ok


def test_a_file_that_was_cut_short_gives_up_its_state_and_its_start(tmp_path):
    fill(tmp_path, [], documents={"latched": b"alarm"})
    path = fill(tmp_path, CUTS[:8]) / "agent.db"
    (fill(tmp_path, CUTS[8:]) / "spare.db").unlink()
    path.write_bytes(path.read_bytes()[: 200 * PAGE])
    with Store(tmp_path, "mill") as store:
        assert store.load() == {"latched": b"alarm"}
    events, _ = logged(tmp_path)
    assert len(events) > 100
    assert events[:100] == CUTS[:100]


def test_a_repair_that_a_power_cut_interrupted_is_finished(tmp_path):
    path = fill(tmp_path, CUTS[:5]) / "agent.db"
    salvage.copy_readable(path, {"latched": b"alarm"})
    path.rename(tmp_path / "half moved")
    with Store(tmp_path, "mill") as store:
        assert store.load() == {"latched": b"alarm"}
    assert logged(tmp_path)[0] == CUTS[:5]


def test_whichever_page_is_spoilt_the_store_goes_on(tmp_path):
    sound = fill(tmp_path / "sound", [*CUTS[:2], alarm("x")], documents={"old": b"1"})
    for page in range((sound / "agent.db").stat().st_size // PAGE):
        folder = tmp_path / str(page)
        shutil.copytree(sound, folder)
        spoil(folder / "agent.db", page)
        fill(folder, [cut("a", 10), alarm("y")], documents={"new": b"2"}, captures=[capture("y")])
        with suppress(StoreError):
            logged(folder)  # old pages are found out only when they are read
        fill(folder, [])
        assert History(folder).documents() == {"old": b"1", "new": b"2"}, page
        assert logged(folder)[0].count(cut("a", 10)) == 1, page
