import io
import pickle

import gymnasium as gym
import numpy as np
import pygame
import pytest
from PIL import Image
from support import IDS, board

from solitaire_env import Position
from solitaire_env.game.cards import DECK, card_name
from solitaire_env.rendering.card_faces import PAPER, card_face
from solitaire_env.rendering.picture import MARK, draw_picture, frame_size


def has_colour(frame, colour):
    return (np.asarray(frame) == colour).all(axis=-1)


@pytest.mark.parametrize("game", IDS)
def test_text_and_frames(game):
    text, frames = (gym.make(game, render_mode=mode) for mode in ("ansi", "rgb_array"))
    text.reset(options={"deal": 2})
    assert all(text.render().count(card_name(card)) == 1 for card in DECK)
    _, info = frames.reset(options={"deal": 2})
    before = frames.render()
    frames.step(int(info["action_mask"].argmax()))
    after = frames.render()
    assert (before.shape, before.dtype) == (after.shape, np.uint8)
    assert has_colour(after, MARK).any()
    assert not has_colour(before, MARK).any()


def test_every_card_can_be_told_by_the_strip_that_shows():
    assert len({card_face(card).crop((0, 0, 56, 20)).tobytes() for card in DECK}) == 52


def test_the_tallest_column_fits_above_the_caption():
    tall = "QS JH TS 9H 8S 7H KS QH JS TH 9S 8H 7S 6H 5S 4H 3S 2H AS"
    position = board("HalfCell", [tall, "KH 5H 3H", "6S 4S 2S"])
    assert len(position.columns[0]) == position.variant.tallest_column
    frame = draw_picture(position)
    assert frame.size == frame_size(position.variant)
    assert np.flatnonzero(has_colour(frame, PAPER).any(axis=1)).max() < frame.height - 28


def test_the_window_shows_the_frame():
    env = gym.make("EightOff-v0", render_mode="human")
    env.reset(options={"deal": 1})
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    np.testing.assert_array_equal(shown, draw_picture(Position.deal("EightOff", 1)))
    assert pickle.loads(pickle.dumps(env)).unwrapped.position == env.unwrapped.position
    env.close()


def test_a_position_shows_itself_in_a_notebook():
    position = Position.deal("EightOff", 1)
    assert Image.open(io.BytesIO(position._repr_png_())).size == frame_size(position.variant)


def test_both_video_recorders(tmp_path):
    from moviepy import VideoFileClip
    from solitaire_agents import SolitaireVecEnv
    from stable_baselines3.common.vec_env import VecVideoRecorder

    env = gym.make("EightOff-v0", render_mode="rgb_array")
    env = gym.wrappers.RecordVideo(env, str(tmp_path / "gym"))
    envs = SolitaireVecEnv("EightOff-v0", 2, render_mode="rgb_array")
    envs = VecVideoRecorder(envs, str(tmp_path / "sb3"), lambda step: step == 0, video_length=3)
    env.reset(seed=0)
    envs.reset()
    for _ in range(3):
        env.step(int(env.unwrapped.action_masks().argmax()))
        envs.step(np.argmax(envs.env_method("action_masks"), axis=1))
    env.close()
    envs.close()
    videos = list(tmp_path.glob("*/*.mp4"))
    assert len(videos) == 2
    for video in videos:
        with VideoFileClip(video) as clip:
            assert clip.duration >= 0.75


def test_a_batchs_picture_has_a_bounded_size():
    from solitaire_agents import SolitaireVecEnv

    full = np.array(draw_picture(Position.deal("EightOff", 1)))
    envs = SolitaireVecEnv("EightOff-v0", 17, deals=[1], render_mode="rgb_array")
    envs.reset()
    np.testing.assert_array_equal(envs.render(), np.tile(full, (2, 2, 1)))
    np.testing.assert_array_equal(envs.env_method("render", indices=16), [full])
    assert [frame.nbytes for frame in envs.native.render()] == [full.nbytes // 4] * 17
    assert {frame.shape for frame in envs.env_method("render", indices=range(16))} == {full.shape}
