import pytest

from asd_stream.streamer.conversation.words import word_forms


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Well, I DON’T know - it's 3.5 or 4!", ["well", "i", "don't", "know", "it's", "3.5", "or", "4"]),
        ("a well-known 'cafe\u0301'", ["a", "well-known", "café"]),
        ("我昨天和朋友去了公园。", ["我", "昨天", "和", "朋友", "去", "了", "公园"]),
        ("我們昨天在動物園學習數學", ["我們", "昨天", "在", "動物園", "學習", "數學"]),
        ("我喜欢ｉＰａｄ游戏", ["我", "喜欢", "ipad", "游戏"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("... ?", []),
    ],
)
def test_words(text, words):
    assert word_forms(text) == words
