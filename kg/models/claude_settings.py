"""How to reach Claude, and what it may cost. Nothing here loads the SDK."""

from dataclasses import dataclass, field

from kg.errors import QueryError

DEFAULT_MODEL = "claude-haiku-5-5"
# Dollars for a million tokens in and out. A model that is not listed is costed as the dearest.
PRICES = {"claude-haiku-5-5": (0.10, 0.50), "claude-sonnet-5-5": (2.0, 10.0), "claude-opus-5-5": (4.0, 20.0)}
DEAREST = (10.0, 50.0)


@dataclass(frozen=True, slots=True, kw_only=True)
class Claude:
    """Passing one of these is what allows text to leave the machine."""

    model: str = DEFAULT_MODEL
    # Any server that speaks the Messages API.
    base_url: str | None = None
    # The key for that server. Without one, the environment's credentials go only to the service that they belong to.
    api_key: str | None = field(default=None, repr=False)
    bedrock: bool = False
    # Dollars, for one call of `enrich`, `ask` or `search`.
    max_cost: float = 2.0
    prices: tuple[float, float] | None = None
    concurrency: int = 4
    batch: bool = False
    retries: int = 3

    def __post_init__(self) -> None:
        if self.batch and self.bedrock:
            raise QueryError("Bedrock has no Message Batches; leave out one of the two.")
        # The HTTP library's own error would quote the key.
        if self.api_key and not all("!" <= character <= "~" for character in self.api_key):
            raise QueryError("The key holds a space, a line break or a character that is not ASCII; copy it again.")
        if self.concurrency < 1 or not self.max_cost >= 0:
            raise QueryError("The concurrency must be 1 or more, and the spending cap 0 or more.")

    def cost(self, tokens_in: float, tokens_out: float) -> float:
        listed = (price for name, price in PRICES.items() if name in self.model)
        price_in, price_out = self.prices or next(listed, DEAREST)
        return (tokens_in * price_in + tokens_out * price_out) / 1e6 * (0.5 if self.batch else 1)


@dataclass(slots=True)
class Usage:
    requests: int = 0
    from_cache: int = 0
    input_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0
    # The number of items that failed, by cause.
    failures: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        tokens_in = self.input_tokens + self.cache_write_tokens + self.cache_read_tokens
        failed = "".join(f"; {count} failed: {cause}" for cause, count in self.failures.items())
        return (
            f"{self.requests:,} requests and {self.from_cache:,} saved replies; {tokens_in:,} tokens in "
            f"({self.cache_read_tokens:,} from the prompt cache), {self.output_tokens:,} out; "
            f"${self.dollars:.4f}{failed}"
        )
