import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastqa_allennlp.text.normalization import normalize_text
from fastqa_allennlp.text.tokens import Tokeniser

PROSE = "The keeper climbed the stairs every evening to\nlight the lamp, and stayed there until the Sun\nRiver froze."
EDGE_CASE_TEXT = st.text('ab A.,-|\t\n\r \xad\u200b\ufb01İ1:"()$/') | st.text(st.characters(exclude_categories=()))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("uni\xadver\u200bsity o\ufb03ce", "university office"),
        ("uni-\r\nversity, well-\nKnown", "university, well-\nKnown"),
        ("👩\u200d🔬 a\u200db", "👩\u200d🔬 ab"),
        (PROSE, PROSE.replace("\n", " ")),
        ("Tax: 4\r\nTotal: 9\r\n \r\n\r\nThanks\n", "Tax: 4\nTotal: 9\n\nThanks"),
        ("Name    Ann\nAge ....... 4", "Name\tAnn\nAge\t4"),
        ("NASA and the UK", "NASA and the UK"),
        ("Note: THE BUYER PAYS FOR ALL SHIPPING.", "Note: the buyer pays for all shipping."),
        ("a,b,c\n1,,3", "a,b,c\na: 1\tc: 3"),
        ("| a | b | c |\n|---|---|---|\n| 1 | 2 | 3 |", "| a | b | c |\n| a: 1\tb: 2\tc: 3 |"),
        ("        2020   2021\nSales   5 m    6 m", "2020\t2021\nSales\t2020: 5 m\t2021: 6 m"),
        ("Seller | Buyer\nPellam | Osk", "Seller | Buyer\nSeller: Pellam\tBuyer: Osk"),
        ("| 2023 | 2022\nSales | 5 | 4", "| 2023 | 2022\nSales\t2023: 5\t2022: 4"),
        ("a | b | c\n1 | 2\n| 5 | 6", "a | b | c\na: 1\tb: 2\n| b: 5\tc: 6"),
        ("| | b | c |\n| 1 | 2 | 3 |", "| | b | c |\n| 1\tb: 2\tc: 3 |"),
        ("| Name | Ann |\n| Age | 4 |", "| Name | Ann |\n| Age | 4 |"),
        ("| 64 GB | 1 TB\nPrice | $5 | $9", "| 64 GB | 1 TB\nPrice\t64 GB: $5\t1 TB: $9"),
        ("Rent | 5 | 4\n| 15 | 14\nTax | 2 | 1", "Rent | 5 | 4\n| 15 | 14\nTax | 2 | 1"),
        ("£m | 1 user | Net:\nFee | $8 | 7", "£m | 1 user | Net:\n£m: Fee\t1 user: $8\tNet: 7"),
        ("3 May | Rent | paid\n17 June | Tax | due", "3 May | Rent | paid\n17 June | Tax | due"),
        ("Name: | Ann | Age: | 4 y\nTown: | Ely | Pet: | cat", "Name: | Ann | Age: | 4 y\nTown: | Ely | Pet: | cat"),
        ("a;b;c\n1;2;\n4;5;6", "a;b;c\na: 1\tb: 2;\na: 4\tb: 5\tc: 6"),
        ("Name | Ann\nAge | 4", "Name | Ann\nAge | 4"),
        ("☐ Single ☒Married", "[ ] Single [x] Married"),
        ("by &quot;Zo&#235;&quot; &amp; R&D;", 'by "Zoë" & R&D;'),
        ('<em>€45</em> or <a href="/">less</a>, in <b> tags', "€45 or less, in <b> tags"),
        ("Red, green, blue\nOne, two, three", "Red, green, blue\nOne, two, three"),
        ("09:00   Talk   Hall\n10:00   Tea   Yard", "09:00\tTalk\tHall\n10:00\tTea\tYard"),
    ],
)
def test_normalize_text(text, expected):
    assert normalize_text(text).text == expected


def test_token_offsets_index_the_original_text():
    text = "The uni\xadversity\r\nOpened"
    tokens = Tokeniser(clean_text=True).tokenize_passage(text)
    assert tokens.words == ["The", "university", "\n", "Opened"]
    assert [text[start:end] for start, end in tokens.offsets] == ["The", "uni\xadversity", "\r\n", "Opened"]
    assert Tokeniser().tokenize_passage(text).words == ["The", "uni", "\xad", "versity", "Opened"]


@given(EDGE_CASE_TEXT)
def test_alignment_is_monotonic_and_in_range(text):
    normalized = normalize_text(text)
    assert len(normalized.text) == len(normalized.starts) == len(normalized.ends)
    assert list(normalized.starts) == sorted(normalized.starts) and list(normalized.ends) == sorted(normalized.ends)
    assert all(0 <= start <= end <= len(text) for start, end in zip(normalized.starts, normalized.ends, strict=True))
