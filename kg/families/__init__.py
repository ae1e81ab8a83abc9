"""The kinds of document that kg knows. A family imports its readers only when it is asked to read."""

from kg.families.code import Code
from kg.families.forum import Forum
from kg.families.irs import Tax
from kg.families.paper import Paper
from kg.families.records import Records
from kg.families.spec import Spec
from kg.families.transcript import Transcripts
from kg.family import Families

# In the order in which they are asked whether a file is theirs.
BUILT_IN = Code(), Records(), Forum(), Spec(), Transcripts(), Tax(), Paper()
DEFAULT_FAMILIES = Families(BUILT_IN)
