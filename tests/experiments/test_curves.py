"""Learning curves as other people's tools write them."""

import re
import shutil

import numpy as np
import pytest
from solitaire_experiments.curves import Columns, read_curve, read_curves
from solitaire_experiments.training.logs import read_log
from support import DATA

INPUTS = DATA / "inputs"
CURVE = [[1000, 25000], [0.125, 0.5]]


def read(tmp_path, text, x_name="steps"):
    (tmp_path / "log.csv").write_bytes(text.replace("/ ", "\r\n").encode("utf-8-sig"))
    return read_curve(tmp_path / "log.csv", x_name)


@pytest.mark.parametrize(
    "text",
    [
        "steps,win_rate/ 1000,0.125/ 25000,.5",
        "Wall time,Step,Value/ 1.7e9,1000,0.125/ 1.8e9,25000,0.5/ ",  # TensorBoard
        '"global_step","a-1 - _step","a-1 - win_rate","a-1 - win_rate__MIN"/ '  # Weights & Biases
        '"1000","0","0.125","0"/ "2000","1","",""/ "25000","2","0.5","0"',
        "_step,_runtime,global_step,charts/win_rate/ 0,3,1000,0.125/ 1,5,2000,NaN/ 2,9,25000,0.5",
        "_step,trainer/global_step,eval/win_rate/ 0,1000,0.125/ 1,25000,0.5",
        "num_env_steps_sampled_lifetime,env_runners/win_rate/ 1000,0.125/ 25000,0.5",  # RLlib
        "global_step,data-10% - win_rate/ 1000,0.125/ 25000,0.5",
        ",seed,timesteps,success_rate/ 0,7,1000.0,0.125/ 1,7,25000.0,0.5",  # pandas
        "steps,mean_steps,wins,win_pct,win_rate_stderr/ 1000,9,25,12.5,.1/ 25000,8,100,50,.1",
        "# steps,win_rate/ 1.000e+03,1.25e-01/ 2.500e+04,5e-01",  # NumPy
        "sep=;/ My run;/ ;/ Steps;Win rate/ 1.000;0,125/ 25.000;0,5/ ;/ ",
        'Steps, Win Rate/ "1,000", 12.5%/ "25,000", 50 %',
        "Win rate (%)\tSteps/ 50\t25 000/ 12,5\t1 000",
        "steps,win_rate/ 1000,0.125/ steps,win_rate/ 1000,0.125/ 25000,0.5",  # begun twice
    ],
)
def test_each_form_gives_the_same_curve(tmp_path, text):
    np.testing.assert_array_equal(read(tmp_path, text), CURVE)


def test_the_log_of_stable_baselines3(tmp_path):
    from stable_baselines3.common.logger import configure

    logger = configure(str(tmp_path), ["csv"])
    for steps, rate in zip(*CURVE, strict=True):
        for name, value in (("rollout", 0.9), ("eval", rate)):
            logger.record(f"{name}/success_rate", value)
            logger.record("time/total_timesteps", steps)
            logger.dump()
    logger.close()
    log = tmp_path / "progress.csv"
    with pytest.raises(ValueError, match=r"could be '\w+/success_rate' or '\w+/success_rate'"):
        read_curve(log, "steps")
    curves = read_curves([log], Columns("steps", rates=["eval/success_rate"]))
    np.testing.assert_array_equal(curves[log], [CURVE])


@pytest.mark.parametrize("x_name", ["steps", "seconds"])
def test_a_runs_own_log_gives_its_validations(x_name):
    run = DATA / "v1" / "training"
    rows = [row for row in read_log(run) if row["validation_win_rate"]]
    expected = [[float(row[name]) for row in rows] for name in (x_name, "validation_win_rate")]
    for path in (run, run / "progress.csv"):
        np.testing.assert_array_equal(read_curve(path, x_name), expected)


@pytest.mark.parametrize(
    ("name", "wanted", "curves"),
    [
        (
            "wandb-two-runs",
            Columns("steps", ["Step"], rates),
            [[[1000, 2000], [0.02, 0.3]], [[1000, 2000], [0.03, 0.4]]],
        )
        for rates in (["eval/win_rate"], ["ppo-1 - eval/win_rate", "PPO-2 - eval/win_rate"])
    ]
    + [
        ("two-rates", Columns("steps", rates=["val_win_rate"]), [[[0, 1e6], [0.05, 0.4]]]),
        ("seconds-tensorboard", Columns("seconds"), [[[0, 31.25, 62.5], [0.02, 0.185, 0.41]]]),
        (
            "seconds-sb3-eval",
            Columns("seconds", rates=["eval/success_rate"]),
            [[[3 + 904 / 1024, 7 + 1808 / 1024], [0.05, 0.15]]],
        ),
        (
            "rllib-metric-mean",
            Columns("steps", ["timesteps_total"], ["custom_metrics/success_rate_mean"]),
            [[[4000, 8000, 12000], [0.02, 0.11, 0.34]]],
        ),
    ],
)
def test_the_files_of_other_tools(name, wanted, curves):
    path = INPUTS / f"{name}.csv"
    np.testing.assert_allclose(read_curves([path], wanted)[path], curves)


def test_evaluations_before_and_after_all_logged_times(tmp_path):
    text = "time/total_timesteps,time/time_elapsed,eval/success_rate/ 50,,.1/ 100,4,/ 150,,.2"
    np.testing.assert_allclose(read(tmp_path, text, "seconds"), [[2, 6], [0.1, 0.2]])


def test_a_clock_in_milliseconds_is_not_read_as_seconds(tmp_path):
    with pytest.raises(ValueError, match="no number of seconds"):
        read(tmp_path, "Wall time,Step,Value/ 1790000000250,0,0.5", "seconds")


def test_hours_are_not_read_as_seconds(tmp_path):
    with pytest.raises(ValueError, match="no heading stands for the seconds"):
        read(tmp_path, "Wall time (hours),win_rate/ 1,0.5", "seconds")


def test_a_named_heading_means_that_column_and_its_own_scale(tmp_path):
    path, name = tmp_path / "log.csv", "win rate (95% CI)"
    path.write_text(f"steps,{name},random - {name}\n1,0.5,0.1\n")
    curves = read_curves([path], Columns("steps", rates=[name]))[path]
    np.testing.assert_array_equal(curves, [[[1], [0.5]]])


def test_whole_seconds_may_repeat(tmp_path):
    curve = read(tmp_path, "seconds,win_rate/ 0,.1/ 0,.2/ 1,.3", "seconds")
    np.testing.assert_array_equal(curve, [[0, 0, 1], [0.1, 0.2, 0.3]])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("two-rates", "could be 'win_rate' or 'val_win_rate'.*--rate-column"),
        ("wandb-log-calls", "'Step' counts calls of the logger.*--x-column"),
        ("rllib-metric-mean", "could be 'timesteps_total' or 'agent_timesteps_total'"),
        ("monitor-is-success", "headings: 'r', 'l', 't', 'is_success'$"),
    ],
)
def test_no_column_is_chosen_by_a_guess(name, message):
    with pytest.raises(ValueError, match=message):
        read_curve(INPUTS / f"{name}.csv", "steps")


def test_named_headings_are_in_some_file_and_each_file_has_one():
    rates, board = INPUTS / "two-rates.csv", INPUTS / "seconds-tensorboard.csv"
    paths = [rates, board, DATA / "v1" / "training"]
    assert list(read_curves(paths, Columns("steps", rates=["val_win_rate", "Value"]))) == paths
    with pytest.raises(ValueError, match=r"tensorboard\.csv: no column is headed 'val_win_rate'"):
        read_curves(paths, Columns("steps", rates=["val_win_rate"]))
    with pytest.raises(ValueError, match="none of the CSV files has the heading 'val_winrate'"):
        read_curves([rates], Columns("steps", rates=["win_rate", "val_winrate"]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no heading stands for the steps"),
        ("1000,0.125/ 2000,0.5", "no heading stands for the steps"),
        ("steps (M),win_rate/ 1,0.125", "no heading stands for the steps"),
        ("steps,win_rate,win_rate_eval/ 1,0.1,0.2", "could be 'win_rate' or 'win_rate_eval'"),
        ("step,env_steps,win_rate/ 1,8,0.2", "could be 'step' or 'env_steps'"),
        ("step,cumulative_timesteps,win_rate/ 1,8,0.2", "could be 'step' or 'cumulative_times"),
        ("steps,Win rate,Win rate - validation/ 1,0.1,0.2", "or 'Win rate - validation'"),
        ("steps,train_win_rate,eval_success/ 1,0.1,0.2", "or 'eval_success'"),
        ("steps,mean,win_rate_stderr/ 1,0.5,0.01", "no heading stands for the win rate"),
        ("steps,win_pct/ 0,0.02/ 1000,0.62", "'win_pct' could be in percent"),
        ("_step,win_rate/ 1,0.2", "'_step' counts calls"),
        ("steps,win_rate,loss/ 1,0.125,3/ 2,0.1", "line 3 is cut short"),
        ("steps,win_rate/ 1000,", "'win_rate' has no values"),
        ("Step,a - win_rate,b - win_rate/ 1,0.1,0.2", "could be 'a - win_rate' or 'b - win_rate'"),
        ("steps,win_rate/ 1000,0.5/ 2000,12.5", "line 3: a win rate is from 0 to 1, not '12.5'"),
        ("steps,win_rate/ 1000,-0.5", "line 2: a win rate is from 0 to 1"),
        ("steps,win_rate/ 1000,0,125", "line 2 has more cells"),
        ("steps;win_rate/ 1.000;50%", "line 2: the mark in '1.000' could be"),
        ("steps;win_rate/ 1000;0,5/ mean;0,5", "line 3: 'mean' is not a number"),
        ("steps,win_rate/ 0.5,0.5", "'0.5' is no number of steps"),
        ("steps,win_rate/ 1,0.1/ 2,0.2/ 1,0.3", "line 4: the steps go from 2 to 1"),
        ("steps,win_rate/ 1,0.1/ 1,0.2", "line 3: the steps go from 1 to 1"),
        ("step,tag,value/ 1,loss,0.1/ 2,win_rate,0.2", "another run begins at line 3"),
        ("steps,win_rate/ 1,/ ,0.2", "line 3 has a win rate, but no 'steps'"),
        ("seed,steps,win_rate/ 0,1,0.1/ 1,2,0.2", "another run begins at line 3"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=r"log\.csv: ") as caught:
        read(tmp_path, text)
    assert message in str(caught.value)


def test_compare_takes_the_flags_that_its_refusal_names(solitaire, refused):
    path = INPUTS / "wandb-two-runs.csv"
    shutil.copy(path, "runs.csv")
    assert re.search("--x-column .* --rate-column", refused("compare runs.csv"))
    status, output, _ = solitaire("compare runs.csv --x-column Step --rate-column eval/win_rate")
    assert status == 0
    assert re.search(r" 2 +2,000 +35\.0% +30\.0% to 40\.0%", output)
