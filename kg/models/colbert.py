"""ColBERT's late interaction as a reranker: each word of the query finds its best match in the passage."""

import functools
import string
from typing import Any

import numpy as np

from kg.errors import ModelError

_QUERY_TOKENS, _PASSAGE_TOKENS = 32, 300


class Colbert:
    def __init__(self, name: str) -> None:
        import transformers

        class Projected(transformers.BertPreTrainedModel):
            def __init__(self, config: Any) -> None:
                import torch

                super().__init__(config)
                self.bert, self.linear = transformers.BertModel(config), torch.nn.Linear(config.hidden_size, 128, False)
                self.post_init()

        transformers.logging.disable_progress_bar()
        try:
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
            self._model, loading = Projected.from_pretrained(name, output_loading_info=True)
        except (OSError, RuntimeError, ValueError) as error:
            raise ModelError(f"The model {name} could not be loaded; check its name and the network.") from error
        if "linear.weight" in loading["missing_keys"]:
            raise ModelError(f"{name} is not a ColBERT model; try colbert-ir/colbertv2.0.")
        self._punctuation = set(map(self._tokenizer.convert_tokens_to_ids, string.punctuation))
        self._vectors = functools.lru_cache(5000)(self._token_vectors)

    def scores(self, query: str, passages: list[str]) -> np.ndarray:
        asked = self._vectors(query, True)
        return np.array([(asked @ self._vectors(text, False).T).max(axis=1).sum() for text in passages])

    def forget(self) -> None:
        self._vectors.cache_clear()

    def _token_vectors(self, text: str, is_query: bool) -> np.ndarray:
        """As in training: a marker for the role, a query filled up with masks, a passage without punctuation."""
        import torch

        first, *rest = self._tokenizer(text, truncation=True, max_length=_PASSAGE_TOKENS)["input_ids"]
        ids = [first, self._tokenizer.convert_tokens_to_ids("[unused0]" if is_query else "[unused1]"), *rest]
        masks = [self._tokenizer.mask_token_id] * (_QUERY_TOKENS - len(ids)) if is_query else []
        with torch.inference_mode():
            states = self._model.bert(torch.tensor([ids + masks]), torch.tensor([[1] * len(ids) + [0] * len(masks)]))
            vectors = torch.nn.functional.normalize(self._model.linear(states.last_hidden_state[0]), dim=-1).numpy()
        return np.asarray(vectors if is_query else vectors[[token not in self._punctuation for token in ids]])
