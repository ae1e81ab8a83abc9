"""Every weight of the ranking, in the order of its stages. They were set by hand.

Scores are in standard deviations over the library, so that a weight means the same for any query and any model.
"""

from kg.schema import Pull

# Matching. BM25 has this share of a score, and the vectors have the rest.
LEXICAL_SHARE = 0.25
# What a passage gains if the query names its document; its field; or the field that it stands under.
NAMED_DOCUMENT, NAMED_FIELD, UNDER_NAMED_FIELD = 0.7, 2.5, 1.2
# What a match gains that was found by the label of a field which the query names by number.
BY_LABEL = 3.0
# Times the log of a passage's length: a few words match easily and answer little.
LENGTH = 0.2
# A worked example resembles a question more than it answers it. Families add penalties of their own.
EXAMPLE_PENALTY = 0.8

# Reranking: how many passages are read again, and what a point of the cross-encoder's is worth.
RERANKED, RERANKER_WEIGHT = 24, 0.25

# Expansion. So many of the best matches are seeds, and each raises at most so many neighbours.
SEEDS, MOST_NEIGHBOURS = 8, 8
PULLS = {
    "includes": Pull(0.7, 0.4), "excludes": Pull(0.4, 0.4), "same_field": Pull(0.5, 0.0), "see_also": Pull(0.5, 0.2),
    "exception_to": Pull(0.5, 0.6), "defines": Pull(0.0, 0.3), "parent_of": Pull(0.25, 0.4), "cites": Pull(0.2, 0.0),
    "replies_to": Pull(0.3, 0.3), "quotes": Pull(0.5, 0.6), "requires": Pull(0.3, 0.0), "calls": Pull(0.4, 0.3),
    "implements": Pull(0.3, 0.4),
}  # fmt: skip
PULLS_BY_KIND_OF_QUERY = {
    "citation": {"cites": Pull(0.85, 0.5)},
    "amount": {"includes": Pull(0.85, 0.4), "excludes": Pull(0.6, 0.4)},
    "field": {"same_field": Pull(0.7, 0.0)},
    "edge_case": {"exception_to": Pull(0.5, 0.75)},
    "concept": {"defines": Pull(0.0, 0.45)},
}
# Pulls within the tree: between a section and its further paragraphs, from an example to its rule, to a sibling.
OWN_TEXT_PULL, RULE_OF_EXAMPLE_PULL, SIBLING_PULL = 0.5, 0.7, 0.25
# The share of an edge's pull that reaches the best passages of a whole document, and the rest of a section.
WHOLE_DOCUMENT_SHARE, REST_OF_SECTION_SHARE = 0.6, 0.8
# A reference keeps this share of its pull, plus the share of the query's words that its sentence has, up to a limit.
UNRELATED_REFERENCE_SHARE, STRONGEST_PULL = 0.75, 0.95
SECOND_HOP_SHARE = 0.6
# A seed's pull falls by a factor of e for each so many points that it stands below the best.
SEED_GAP_SCALE = 4.0
# The share of one seed's raise that still counts when another raises the same neighbour.
EARLIER_RAISE_SHARE = 0.6

# Merging. A neighbour joins a hit if it scores within this of the hit's best chunk, or a little less in one section...
MERGE_GAP, MERGE_SLACK_IN_SECTION = 1.6, 0.5
# ...and if it would itself be among the best so many words, or is within this of that chunk.
MERGE_TOP_WORDS, MERGE_SMALL_GAP = 2600, 0.5
# So many words that do not match may stand between two chunks of a hit.
BRIDGE_WORDS = 20
# A hit gains from its other matching chunks, and loses for being a bare label.
SUPPORT_GAIN, BARE_LABEL_PENALTY = 0.3, 0.7
