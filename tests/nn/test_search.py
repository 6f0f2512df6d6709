import pytest
import torch

from fastqa_allennlp.nn.answer_layers import ConditionalAnswerLayer, JointAnswerLayer
from fastqa_allennlp.nn.bow import BowAnswerLayer
from fastqa_allennlp.nn.network import EncoderOutput
from fastqa_allennlp.nn.spans import extract_band

LENGTHS = [9, 5, 1]


def make_encoder_output(seed, width=6, question_width=6):
    torch.manual_seed(seed)
    mask = torch.arange(9) < torch.tensor(LENGTHS)[:, None]
    return EncoderOutput(4 * torch.randn(3, 9, width), torch.randn(3, question_width), mask, None)


def list_spans(length, max_length=99):
    return [(first, last) for first in range(length) for last in range(first, min(first + max_length, length))]


def get_best_spans(beam):
    """Return the first token, last token and log-probability of each example's best span."""
    log_probs, flat_indices = beam.log_probs.flatten(1).max(dim=1)
    width = beam.log_probs.size(2)
    firsts = beam.starts.gather(1, torch.div(flat_indices, width, rounding_mode="floor")[:, None])[:, 0]
    return firsts, firsts + flat_indices % width, log_probs


def select_example(encoded, row):
    return EncoderOutput(encoded.passage[row : row + 1, : LENGTHS[row]], encoded.question[row : row + 1], None, None)


@pytest.mark.parametrize("seed", range(10))
def test_full_width_beam_equals_exhaustive_search(seed):
    encoded = make_encoder_output(seed)
    layer = ConditionalAnswerLayer(6, beam_size=9, max_answer_length=9)
    firsts, lasts, log_probs = get_best_spans(layer.search(encoded))
    for row, length in enumerate(LENGTHS):
        spans = list_spans(length)
        scores = layer.log_likelihood(select_example(encoded, row), torch.tensor([spans]))[0]
        assert (firsts[row], lasts[row]) == spans[scores.argmax()]
        assert log_probs[row].item() == pytest.approx(scores.max().item(), abs=1e-5)
        assert scores.exp().sum().item() == pytest.approx(1, abs=1e-5)


def test_beam_size_one_is_greedy_and_wider_beam_is_never_worse():
    gains = []
    for seed in range(20):
        encoded, layer = make_encoder_output(seed), ConditionalAnswerLayer(6, beam_size=1)
        firsts, _, greedy = get_best_spans(layer.search(encoded))
        assert torch.equal(firsts, layer.compute_start_log_probs(encoded).argmax(dim=1) - 1)
        layer.beam_size = 5
        gains += (get_best_spans(layer.search(encoded))[2] - greedy).tolist()
    assert min(gains) > -1e-5 and max(gains) > 0.01


@pytest.mark.parametrize("tokens", [1, 2, 3, 7])
def test_extract_band_pairs_each_start_with_following_ends(tokens):
    pairs = torch.randn(2, tokens, tokens)
    actual = extract_band(pairs, 4)
    assert actual.shape == (2, tokens, 4)
    assert all(
        torch.equal(actual[:, first, last - first], pairs[:, first, last]) for first, last in list_spans(tokens, 4)
    )


def test_joint_spans_and_no_answer_sum_to_one():
    encoded, layer = make_encoder_output(0), JointAnswerLayer(6, 4)
    no_answer = layer.log_likelihood(encoded, torch.full((3, 1, 2), -1))[:, 0]
    torch.testing.assert_close(layer.search(encoded).log_probs.exp().sum(dim=(1, 2)) + no_answer.exp(), torch.ones(3))


@pytest.mark.parametrize("context_in_hidden", [False, True])
def test_bow_prefix_sums_equal_a_loop_over_spans(context_in_hidden):
    encoded = make_encoder_output(0, width=5 + 2, question_width=4)
    layer = BowAnswerLayer(5, 4, max_answer_length=3, context_in_hidden=context_in_hidden)
    layer.context_weights.data.normal_()
    actual = layer.search(encoded).log_probs
    for row, length in enumerate(LENGTHS):
        words, wiq = encoded.passage[row, :length].split([5, 2], dim=-1)
        answer_type, scores = encoded.question[row], []
        for first, last in list_spans(length, 3):

            def compute_side_means(values, window, first=first, last=last):
                left, right = values[max(0, first - window) : first], values[last + 1 :][:window]
                return left.sum(0) / window, right.sum(0) / window

            parts = (words[first], words[last], words[first : last + 1].mean(0), *compute_side_means(words, 5))
            span = sum(block(part) for block, part in zip(layer.span_blocks, parts, strict=True)).tanh()
            hidden = layer.type_from_span(torch.cat([span, span * answer_type])) + layer.type_from_question(answer_type)
            context_scores = torch.stack(
                [torch.stack(compute_side_means(wiq, window)) for window in (5, 10, 20)], dim=1
            )
            if context_in_hidden:
                hidden = hidden + layer.type_from_context(5 * context_scores.flatten())
            scores.append(layer.type_score(hidden.relu())[0] + (context_scores * layer.context_weights).sum())
        band = torch.stack([actual[row, first, last - first] for first, last in list_spans(length, 3)])
        torch.testing.assert_close(band, torch.stack(scores).log_softmax(0), atol=1e-4, rtol=0)
