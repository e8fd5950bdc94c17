"""The options for reading traces, and the column names that are recognised by default."""

from typing import Annotated, Literal, TypedDict, cast

from syntagma.core.io.files import EncodingOption
from syntagma.core.io.tables import LABEL_COLUMN_NAMES
from syntagma.core.validation import LabelledOption

Format = Literal["lines", "rows", "abbadingo", "pautomac", "csv", "xes", "json", "log"]
CharsOption = Annotated[bool | None, "Make each character a symbol."]
AcceptOption = Annotated[
    str | None, "The accepting or normal label.  [default: a label such as yes or 1]"
]


class ReadOptions(TypedDict, total=False):
    format: Annotated[
        Format | None, "The format of the data.  [default: from its name and contents]"
    ]
    chars: CharsOption
    labelled: LabelledOption
    comments: Annotated[bool | None, "Skip lines that start with #.  [default: detected]"]
    case: Annotated[
        str | None, "The column with each event's case id, or a raw log's key as a regex."
    ]
    activity: Annotated[str | None, "The column with each event's symbol, or an XES classifier."]
    time: Annotated[str | None, "The column that orders the events of a case."]
    day_first: Annotated[bool | None, "Read 01/02/2024 as 1 February.  [default: from the dates]"]
    time_format: Annotated[
        str | None, "The strptime format of the times, such as %y%m%d.  [default: detected]"
    ]
    sort: Annotated[
        bool | None, "Sort a case's events by time, or keep their order.  [default: by time]"
    ]
    join_cases: Annotated[
        bool | None, "A case may continue in the next file, as in monthly exports."
    ]
    response: Annotated[str | None, "The column with each event's output, for a Mealy machine."]
    trace: Annotated[str | None, "The column with a whole trace, if each row is one trace."]
    label: Annotated[str | None, "The column with each trace's label."]
    id: Annotated[str | None, "The column with each trace's id, if each row is one trace."]
    encoding: EncodingOption


class MachineReadOptions(ReadOptions, total=False):
    window: Annotated[
        str | int | None, "Cut a log into traces of this many events, or of a duration such as 5m."
    ]


# The normalised column names of each role, in order of priority.
_COLUMN_NAMES = {
    "case": """caseconceptname caseid case casename casenumber casekey traceid sessionid session
        processinstanceid instanceid blockid trace id""",
    "activity": """conceptname activity activityname activityid eventname eventtype event action
        task taskname input symbol eventid""",
    "time": """timetimestamp timestamp completetimestamp completetime datetime eventtime time
        endtimestamp endtime starttimestamp starttime date eventdate createdat ts""",
    "response": "output outputs",
    "trace": "trace sequence events symbols inputs activities eventsequence string",
    "label": " ".join((*LABEL_COLUMN_NAMES, "caselabel")),
    "id": "id traceid caseid case blockid sessionid",
}
DEFAULT_COLUMN_NAMES = {role: names.split() for role, names in _COLUMN_NAMES.items()}


def get_column_option(options: ReadOptions, role: str) -> str | None:
    return cast("str | None", options.get(role))


def list_selected_columns(options: ReadOptions) -> list[str]:
    return [str(name) for role in DEFAULT_COLUMN_NAMES if (name := options.get(role))]
