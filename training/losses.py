"""Losses over vectors. They know no towers; a score is an inner product, with any temperature already in it."""

import torch
from torch import Tensor
from torch.nn import functional as F


def contrastive_loss(users: Tensor, candidates: Tensor, copies: Tensor, own: Tensor) -> Tensor:
    """CLRec's loss of users [B, d] over candidates [C, d], among which their own clicks stand at `own` [B].

    Each candidate counts `copies` [C] times. Nothing is corrected, de-duplicated or masked as an accidental
    hit: with candidates drawn by popularity q, that makes the optimum log p - log q (Zhou et al., KDD 2021).
    """
    log_copies = copies.log()
    return F.cross_entropy(torch.addmm(log_copies, users, candidates.T), own) + log_copies[own].mean()


def sampled_softmax_loss(
    users: Tensor, clicked: Tensor, drawn: Tensor, log_clicked: Tensor, log_drawn: Tensor
) -> Tensor:
    """The loss of users [B, d] over their clicks [B, d] and shared draws [L, d].

    Subtracting the log proposal of both, [B] and [L], undoes the sampling, so the optimum is log p.
    """
    positive = (users * clicked).sum(dim=1) - log_clicked
    negative = torch.addmm(-log_drawn, users, drawn.T).logsumexp(dim=1)
    return F.softplus(negative - positive).mean()
