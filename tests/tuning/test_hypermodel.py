import keras
import keras_tuner
import numpy as np
import pytest

from amc_zoo import InputError
from amc_zoo.runs import RunWriter
from amc_zoo.tuning import AdaptationHyperModel
from amc_zoo.tuning.scores import DEFAULT_SCORE, SCORES, ScoringData

pytestmark = pytest.mark.usefixtures("reduced_sample_counts", "no_compilation")


@pytest.mark.parametrize(
    ("tuner", "settings"),
    [
        (keras_tuner.RandomSearch, {"max_trials": 2}),
        (keras_tuner.BayesianOptimization, {"max_trials": 3, "num_initial_points": 2}),
        (keras_tuner.Hyperband, {"max_epochs": 2, "factor": 2}),
    ],
)
def test_stock_tuners_need_no_objective(tuner, settings, simulate_frames, tmp_path):
    source, target = simulate_frames(50, frame_length=32), simulate_frames(20, frame_length=32, snrs=(5,)).iq
    hypermodel = AdaptationHyperModel(source.classes, 32, ["snr_cnn"], [0.25, 0.5], "mmda")
    search = tuner(hypermodel, directory=tmp_path, seed=1, **settings)
    search.search(source, target=target, epochs=1, steps_per_epoch=3, batch_size=8, verbose=0)
    trials = list(search.oracle.trials.values())
    assert len(trials) >= 2 and all(trial.status == "COMPLETED" and -1 <= trial.score < 0 for trial in trials)
    assert search.get_best_models()[0].classifier(target).shape == (60, 3)


@pytest.mark.parametrize(
    ("objective", "expected_width", "expected_value"),
    [
        (None, 0.5, -0.5),
        ("val_accuracy", 0.5, 0.5),
        ("val_loss", 0.5, -0.5),
        (keras_tuner.Objective("score", "max"), 0.5, 0.5),
        ("loss", 0.25, 0.25),
        (["val_accuracy", "val_loss"], 0.5, -1),
    ],
)
def test_tuner_selects_the_best_trial_under_each_objective(
    objective, expected_width, expected_value, simulate_frames, tmp_path, monkeypatch
):
    """Training is replaced: a trial's score and its logged loss both equal its width."""

    def build_model(hp):
        model = keras.Model()
        model.predictor = width = hypermodel.create_config(hp).options["width"]
        history = keras.callbacks.History()
        history.history = {"loss": [width]}
        model.fit = lambda *_, **__: history
        return model

    source = simulate_frames(10, frame_length=32)
    monkeypatch.setattr("amc_zoo.adaptation.MMDA.define_search_space", lambda _: {})
    hypermodel = AdaptationHyperModel(source.classes, 32, ["snr_cnn"], [0.25, 0.5], "mmda")
    hypermodel.build, hypermodel.score = build_model, lambda width, _: width
    search = keras_tuner.GridSearch(hypermodel, objective, directory=tmp_path)
    search.search(source, target=source, verbose=0)
    best, _ = search.oracle.get_best_trials(2)
    assert (best.hyperparameters["network"], best.score) == (f"snr_cnn x{expected_width}", expected_value)


def test_tune_locks_the_directory_during_the_search(simulate_frames, save_frames, run_command, tmp_path, monkeypatch):
    def open_second_writer(*_):
        with RunWriter(tmp_path / "run") as writer:
            writer.start({})

    monkeypatch.setattr("amc_zoo.tuning.search.run_search", open_second_writer)
    path = save_frames(tmp_path / "frames.npz", simulate_frames(5))
    with pytest.raises(InputError, match="another command is writing"):
        run_command("tune", path, path, "-o", tmp_path / "run")


def test_limits_exclude_networks():
    hypermodel = AdaptationHyperModel(["BPSK", "QPSK"], architectures=["compact"], max_parameters=30000)
    assert hypermodel.networks == ["compact x0.5", "compact x0.75"]
    with pytest.raises(InputError, match="fits the size and latency budget"):
        AdaptationHyperModel(["BPSK", "QPSK"], architectures=["snr_cnn"], widths=[1], max_latency=0.01)


class RulePredictor:
    """Separates BPSK from QPSK by the mean of x², but assigns a percentage of all frames to a third class."""

    def __init__(self, spread):
        self.spread = spread

    def probabilities(self, iq):
        signal = iq @ [1, 1j]
        guess = (abs((signal**2).mean(1)) < 0.6 * (abs(signal) ** 2).mean(1)).astype(int)
        return np.eye(3)[np.where(np.arange(len(iq)) % 100 < self.spread, 2, guess)] * 0.997 + 0.001

    def logits(self, iq):
        return np.log(self.probabilities(iq))


def test_the_default_score_does_not_reward_spreading_over_absent_classes(simulate_frames):
    scoring_data = ScoringData(
        simulate_frames(200, ("BPSK", "QPSK")), simulate_frames(200, ("BPSK", "QPSK"), (12,), samples_per_symbol=4)
    )
    assert (
        SCORES[DEFAULT_SCORE](RulePredictor(0), scoring_data)
        > SCORES[DEFAULT_SCORE](RulePredictor(33), scoring_data) + 0.2
    )
    assert SCORES["information"](RulePredictor(0), scoring_data) < SCORES["information"](
        RulePredictor(33), scoring_data
    )
