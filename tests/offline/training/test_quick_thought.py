import numpy as np

from asd_stream.offline.training.quick_thought import QuickThought


def test_it_learns_which_turn_follows_which():
    rng = np.random.default_rng(0)
    pairs = [(f"tell me about q{n}", f"it was a{n} today") for n in range(8)]
    encoder = QuickThought([[text for n in rng.integers(8, size=12) for text in pairs[n]] for _ in range(20)], seed=0)
    questions, replies = (encoder.encode(texts) for texts in zip(*pairs, strict=True))
    said, candidates = np.split(questions, 2, axis=1)[0], np.split(replies, 2, axis=1)[1]
    assert (said @ candidates.T).argmax(1).tolist() == list(range(8))
    assert np.isfinite(encoder.encode(["never heard before", "..."])).all()
