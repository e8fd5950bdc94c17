"""Stop words for search. Languages without a list rely on inverse document frequency."""

_ENGLISH = """
    a an the this that these those each every either neither some any no all both another other
    others such same own few many much more most less least several enough
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his
    himself she her hers herself it its itself they them their theirs themselves
    anybody anyone anything everybody everyone everything nobody none nothing somebody someone
    something who whom whose what which whatever whichever whoever when whenever where wherever why
    how whether whereas whereby wherein
    am is are was were be been being have has had having do does did doing done can cannot could
    may might must shall should will would s t ll ve aren couldn didn doesn hadn hasn isn shouldn
    wasn weren wouldn
    about above across after against along among amongst around as at before behind below beside
    besides between beyond by down during except for from in into of off on onto out over per since
    through throughout to toward towards under until up upon via with within without
    and but or nor so yet if unless because although though while than then thus hence therefore
    thereby however moreover nevertheless otherwise
    not also again almost already always else even ever here there just never now often once only
    perhaps quite rather sometimes still too very etc
"""

STOP_WORDS = {"english": frozenset(_ENGLISH.split())}
# In capitals, these are usually not the stop words.
ACRONYMS = frozenset({"IT", "US", "WHO", "AM", "CAN", "ALL", "ME"})
