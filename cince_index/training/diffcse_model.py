"""Defines DiffCSE's network and its two losses (Chuang et al., 2022)."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

TEMPERATURE = 0.05
MASKED_SHARE = 0.3


class Generator:
    """Rewrites tokens with a frozen masked language model.

    It is no `nn.Module`, which keeps it out of the optimiser, of checkpoints and of training mode.
    """

    def __init__(self, model: PreTrainedModel, mask_token_id: int) -> None:
        self.model: nn.Module = model.eval().requires_grad_(False)
        self._head: nn.Module = model.get_output_embeddings()
        self._mask_token_id = mask_token_id

    def rewrite(self, input_ids: Tensor, attention_mask: Tensor, editable: Tensor) -> Tensor:
        """Return (texts, tokens) ids, with the model's best guess for a random share of the editable ones."""
        drawn = torch.rand(input_ids.shape, device=input_ids.device) < MASKED_SHARE
        masked = editable & drawn
        masked_ids = input_ids.masked_fill(masked, self._mask_token_id)
        self.model.to(input_ids.device)
        # Scoring the whole vocabulary is a small model's main cost, so do it at masked positions only.
        with self._head.register_forward_pre_hook(lambda _, inputs: inputs[0][masked]):
            logits = self.model(input_ids=masked_ids, attention_mask=attention_mask).logits
        return input_ids.masked_scatter(masked, logits.argmax(dim=-1))


class DiffCSE(nn.Module):
    """Wraps an encoder in the parts that only training needs. Without a generator, this is SimCSE."""

    def __init__(
        self, encoder: PreTrainedModel, generator: Generator | None, detection_weight: float
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.generator = generator
        self.detection_weight = detection_weight
        width = encoder.config.hidden_size
        self.projector = nn.Sequential(
            nn.Linear(width, 2 * width, bias=False),
            nn.BatchNorm1d(2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, width, bias=False),
            nn.BatchNorm1d(width, affine=False),
        )
        if generator:
            self.discriminator = copy.deepcopy(encoder)
            self.detector = nn.Linear(width, 1)
            # ELECTRA's and ALBERT's input embeddings are narrower than their layers.
            input_width = encoder.get_input_embeddings()(torch.tensor(0)).numel()
            self.to_input = nn.Identity() if input_width == width else nn.Linear(width, input_width)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, special_tokens_mask: Tensor
    ) -> dict[str, Tensor]:
        """Return the `loss` and its parts, `contrastive` and `detection`, for (texts, tokens) inputs."""
        # Each text passes twice, and dropout makes its two vectors differ.
        outputs = self.encoder(input_ids=input_ids.repeat(2, 1), attention_mask=attention_mask.repeat(2, 1))
        first_tokens = outputs.last_hidden_state[:, 0]
        vectors, second_vectors = self.projector(first_tokens).float().chunk(2)
        contrastive = _contrastive_loss(vectors, second_vectors)

        detection = torch.zeros_like(contrastive)
        if self.generator:
            editable = attention_mask.bool() & ~special_tokens_mask.bool()
            rewritten_ids = self.generator.rewrite(input_ids, attention_mask, editable)
            logits = self._replacement_logits(vectors, rewritten_ids, attention_mask)
            was_replaced = rewritten_ids != input_ids
            detection = functional.binary_cross_entropy_with_logits(
                logits[editable].float(), was_replaced[editable].float()
            )
        loss = contrastive + self.detection_weight * detection
        return {"loss": loss, "contrastive": contrastive, "detection": detection}

    def _replacement_logits(self, vectors: Tensor, rewritten_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Return (texts, tokens) logits that a token was replaced, given the original texts' vectors."""
        # The original's vector takes the first token's place, which is how this loss reaches the encoder.
        later_tokens = self.discriminator.get_input_embeddings()(rewritten_ids[:, 1:])
        inputs = torch.cat([self.to_input(vectors)[:, None], later_tokens], dim=1)
        states = self.discriminator(inputs_embeds=inputs, attention_mask=attention_mask).last_hidden_state
        logits: Tensor = self.detector(states).squeeze(-1)
        return logits


def _contrastive_loss(vectors: Tensor, second_vectors: Tensor) -> Tensor:
    """Return the cross-entropy of picking each text's own second vector among those of the batch."""
    with torch.autocast(vectors.device.type, enabled=False):  # The temperature magnifies rounding.
        cosines = functional.normalize(vectors) @ functional.normalize(second_vectors).T
    own_positions = torch.arange(len(vectors)).to(vectors.device)
    return functional.cross_entropy(cosines / TEMPERATURE, own_positions)
