from dataclasses import replace

import numpy as np
import pytest

from flankwatch.features import CutFeatures, default_settings, named_values
from flankwatch.wear import Cut, Tracker, load_bundle
from flankwatch.wear.clusters import with_clusters
from flankwatch_bridge.devices import Acquisition, Channel
from flankwatch_training.fitting import Recipe, TrainingError, fit_bundle, save_bundle
from flankwatch_training.fitting.clustering import fit_clusters
from tests.tools import changed, changed_at, fitted, follow, life, life_error_cuts, table, usual_bundle, wear_error_um

LIVES = [life(70), life(100), life(130)]
UNSEEN = life(85)


def notes(bundle):
    return " ".join(bundle.manifest.validation.notes)


def pulled(rows, cuts):
    return [*rows[: cuts - 1], replace(rows[cuts - 1], end="pulled")]


def test_ends_alone_give_life_and_stages_but_no_micrometres():
    bundle = fitted(*(changed(rows, wear_um=None) for rows in LIVES), wear_limit_um=None)
    run = follow(bundle, UNSEEN)
    assert {estimate.wear_um for estimate in run} == {None}
    assert (run[0].stage, run[-1].stage) == (1, 5)
    assert life_error_cuts(run) < 11  # counting cuts errs by 15
    assert changed_at(run) <= len(UNSEEN)
    assert "No wear was measured" in notes(bundle)


def test_a_bundle_from_ends_alone_still_takes_a_measured_wear():
    bundle = fitted(*(changed(rows, wear_um=None) for rows in LIVES), wear_limit_um=None)
    tracker = Tracker(bundle)
    before = follow(bundle, UNSEEN[:30], tracker)[-1]
    worn = tracker.measure(285, limit_um=300)
    assert (before.stage, worn.stage) == (2, 5)
    assert 0 < worn.rul_cuts < before.rul_cuts / 2
    assert follow(bundle, UNSEEN[30:31], tracker)[-1].rul_cuts <= worn.rul_cuts
    assert tracker.measure(300, limit_um=300).rul_high_cuts == 0


def test_a_few_measurements_a_tool_are_enough():
    sparse = [[replace(row, wear_um=None) if row.cut % 30 != 10 else row for row in rows] for rows in LIVES]
    assert wear_error_um(follow(fitted(*sparse), UNSEEN), UNSEEN) < 10


def test_one_tool_is_enough_to_start_with():
    bundle = fitted(life(100))
    assert 0.7 * len(UNSEEN) < changed_at(follow(bundle, UNSEEN)) <= len(UNSEEN)
    assert "Only 1 tool wore out" in notes(bundle)


@pytest.mark.parametrize("measured", [True, False])
def test_tools_pulled_early_do_not_shorten_life(measured):
    lives = [*LIVES, *(pulled(life(100, seed=seed), 30) for seed in range(1, 4))]
    bundle = fitted(*(rows if measured else changed(rows, wear_um=None) for rows in lives))
    assert follow(bundle, UNSEEN[:1])[0].rul_cuts == pytest.approx(
        follow(usual_bundle(), UNSEEN[:1])[0].rul_cuts, rel=0.1
    )


def test_a_chip_measured_on_a_broken_tool_is_not_wear():
    broken = [*LIVES[2][:19], replace(LIVES[2][19], wear_um=900, end="broken")]
    assert fitted(LIVES[1], broken).manifest.validation.worn_tools == 1


def test_lives_are_extrapolated_when_every_tool_was_pulled():
    bundle = fitted(*(pulled(rows, int(0.8 * len(rows))) for rows in LIVES))
    assert "extrapolated" in notes(bundle)
    assert 0.6 * len(UNSEEN) < changed_at(follow(bundle, UNSEEN)) <= len(UNSEEN)


def test_signals_that_say_nothing_leave_it_to_cutting_time():
    bundle = fitted(*(life(cuts, useful=False) for cuts in (40, 44, 48, 52, 56, 60)))
    assert "leans on cutting time" in notes(bundle)
    run = follow(bundle, life(50, useful=False))
    assert life_error_cuts(run) < 4
    assert {estimate.path for estimate in run} == {"unknown"}
    assert "leans" not in notes(usual_bundle())


def test_features_that_are_often_blank_are_dropped():
    def holed(row):
        return replace(row, features=row.features | {"accel.rms": np.nan}) if row.cut % 3 == 0 else row

    names = fitted(*([*map(holed, rows)] for rows in LIVES[:2])).manifest.scaling.names
    assert "accel.peak" in names
    assert "accel.rms" not in names


def test_a_harder_operation_spends_more_life():
    lives = [
        life(cuts, seed=seed, gains={name: 1}) for name, cuts in (("steel", 20), ("brass", 60)) for seed in range(3)
    ]
    weights = fitted(*lives).manifest.clock.weights
    assert weights["steel"] / weights["brass"] == pytest.approx(3, rel=0.15)


def test_the_recipe_switches_channels_and_the_loss():
    bundle = fitted(*LIVES[:2], channels="current*,load*", process_loss=False)
    assert {name.partition(".")[0] for name in bundle.manifest.scaling.names} == {"current", "load"}
    assert follow(bundle, changed(UNSEEN[:9], process_delta=1.0)) == follow(bundle, UNSEEN[:9])


@pytest.mark.parametrize(
    ("lives", "cause"),
    [
        ([changed(LIVES[0], wear_um=None, end=None)], "No tool in the table wore out"),
        ([changed(LIVES[0], wear_um=0.2, end=None)], "the most measured is 0.2 µm"),
        ([changed(LIVES[0], wear_um=250)], "fewer than 4 cuts"),
        ([changed(LIVES[0], features={"accel.rms": 1.0})], "no feature to learn from"),
        ([changed(LIVES[0], tool_type="drill"), changed(LIVES[1], tool_type="tap")], "drill, tap. Choose one"),
    ],
)
def test_a_table_that_cannot_teach_is_refused_with_the_cause(lives, cause):
    with pytest.raises(TrainingError, match=cause):
        fitted(*lives)


def test_saving_replaces_a_bundle_but_not_other_peoples_models(tmp_path):
    save_bundle(usual_bundle(), tmp_path)
    (tmp_path / "stage-voter-99.onnx").touch()
    save_bundle(usual_bundle(), tmp_path)
    assert {path.name for path in tmp_path.glob("*.onnx")} == set(load_bundle(tmp_path).files)
    (tmp_path / "manifest.json").unlink()
    with pytest.raises(TrainingError, match="not a bundle's"):
        save_bundle(usual_bundle(), tmp_path)


SETTINGS = default_settings(Acquisition(1600, (Channel("accel"),)), windows=[64, 128])


def bursty(share, seed):
    """The signals of a cut of 20 short windows, a share of which ring loudly."""
    samples = np.random.default_rng(seed).normal(size=(20, 128))
    samples[: round(20 * share)] += 10 * np.sin(0.5 * np.arange(128))
    features = CutFeatures(SETTINGS)
    features.add(samples.reshape(-1, SETTINGS.hop, 1))
    return features.finish()


def test_clusters_of_short_windows_count_short_events():
    clusters = fit_clusters([bursty(seed / 20, seed) for seed in range(10)], lambda name: True)
    assert len(clusters.centres) == 2
    assert clusters.jaccard > 0.95
    assert clusters.davies_bouldin < 0.5
    features = with_clusters(Cut({}, bursty(0.25, seed=99)), clusters)
    assert features["windows.share#2"] == pytest.approx(0.25, abs=0.06)
    assert features["accel.std#2"] > features["accel.std#1"]


def test_recorded_cuts_train_on_clusters_and_sweep_windows_of_samples():
    def recorded(row):
        signals = bursty(row.wear_um / 250, seed=row.cut)
        return replace(row, signals=signals, features=named_values(signals))

    lives = replace(table(*([*map(recorded, life(cuts))] for cuts in (25, 30))), settings=SETTINGS)
    manifest = fit_bundle(lives, Recipe(200)).manifest
    assert "windows.share#1" in manifest.scaling.names
    assert [score.window for score in manifest.patterns["stage"].sweep] == [64, 128]
    assert fit_bundle(lives, Recipe(200, window_clusters=False)).manifest.clusters is None
