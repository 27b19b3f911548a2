import numpy as np
import torch
from torch.testing import assert_close

from mmplant.models.heads.prototype import PrototypeHead
from mmplant.models.samples import PackedSamples


def step(head, features, labels):
    features = torch.tensor(features, dtype=torch.float32, requires_grad=True)
    samples = PackedSamples(None, [np.array([label]) for label in labels], [{}] * len(labels))
    sum(head.loss((features,), samples).values()).backward()
    return features.grad


def test_a_first_batch_sets_a_prototype_and_later_ones_move_it():
    head = PrototypeHead(3, 2)
    step(head, [[1, 0], [3, 0], [0, 4]], [0, 0, 1])
    assert head.prototypes.tolist() == [[2, 0], [0, 4], [0, 0]]
    step(head, [[12, 0], [5, 5]], [0, 2])
    assert_close(head.prototypes, torch.tensor([[3.0, 0], [0, 4], [5, 5]]))


def test_a_photo_that_lies_on_its_prototype_has_a_finite_gradient():
    assert step(PrototypeHead(3, 2), [[1, 2], [2, 1]], [0, 1]).isfinite().all()


def test_probabilities_are_the_softmax_of_negative_distances_to_the_classes_seen():
    head = PrototypeHead(3, 2)
    step(head, [[3, 4], [0, 2]], [0, 2])
    (sample,) = head.predict((torch.zeros(1, 2),))
    assert_close(sample.pred_score, torch.tensor([-5, -torch.inf, -2]).softmax(0))
    assert sample.pred_label.tolist() == [2]


def test_only_training_moves_prototypes():
    head = PrototypeHead(2, 2)
    step(head, [[1, 0], [0, 1]], [0, 1])
    head.predict((torch.ones(2, 2),))
    step(head.eval(), [[7, 7], [9, 9]], [0, 1])
    assert head.prototypes.tolist() == [[1, 0], [0, 1]]


def test_mixed_precision_does_not_round_prototypes():
    head = PrototypeHead(2, 1)
    with torch.autocast("cpu", torch.bfloat16):
        step(head, [[1001], [2]], [0, 1])
    assert head.prototypes.tolist() == [[1001], [2]]
