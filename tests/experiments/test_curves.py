"""Learning curves as other people's tools write them."""

import numpy as np
import pytest
from solitaire_experiments.curves import read_curve
from support import DATA

pytestmark = pytest.mark.filterwarnings("ignore:.*plotting")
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
        "Step,data-10% - win_rate/ 1000,0.125/ 25000,0.5",
        ",seed,timesteps,success_rate/ 0,7,1000.0,0.125/ 1,7,25000.0,0.5",  # pandas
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
    with pytest.warns(UserWarning, match="'eval/success_rate' against 'time/total_timesteps'"):
        np.testing.assert_array_equal(read_curve(tmp_path / "progress.csv", "steps"), CURVE)


@pytest.mark.parametrize("x_name", ["steps", "seconds"])
def test_a_runs_own_log_gives_its_validations(x_name):
    from solitaire_experiments.training.logs import validation_curve

    run = DATA / "v1" / "training"
    expected = validation_curve(run, x_name)
    np.testing.assert_array_equal(read_curve(run / "progress.csv", x_name), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no line has headings"),
        ("1000,0.125/ 2000,0.5", "no line has headings"),
        ("steps (M),win_rate/ 1,0.125", "no line has headings"),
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


def test_seeds_that_end_apart_get_a_warning(solitaire, tmp_path):
    (tmp_path / "long.csv").write_text("steps,win_rate\n1000,0.9\n")
    (tmp_path / "short.csv").write_text("steps,win_rate\n100,0.1\n200,0.35\n")
    (tmp_path / "whole.csv").write_text("steps,win_rate\n100,0.1\n1000,0.8\n")
    (tmp_path / "near.csv").write_text("steps,win_rate\n950,0.9\n")
    for other in ("short.csv", "near.csv"):
        with pytest.warns(UserWarning, match="no steps in common"):
            solitaire(f"compare --group mine long.csv {other}")
    with pytest.warns(UserWarning, match="end between 200 and 1,000 steps"):
        solitaire("compare --group mine whole.csv short.csv")
