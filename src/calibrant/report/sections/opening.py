"""How a report opens: its subject, the rows behind it, and the answers."""

from calibrant.documents import Document


def heading(document: Document) -> str:
    noun = "Comparison" if document["kind"] == "comparison" else "Audit"
    return f"{subject(document, noun)}: {facts(document)}"


def subject(document: Document, noun: str) -> str:
    data = document["data"]
    scores = data.get("columns", {}).get("scores", ())
    said = f"{noun} of {scores[0]}" if len(scores) == 1 else noun
    return said + (
        f" {'in' if len(scores) == 1 else 'of'} {data['name']}" if "name" in data else ""
    )


def facts(document: Document) -> str:
    data = document["data"]
    said = [f"{data['rows']:,} rows"]
    said.append(
        f"{len(data['classes']):,} classes" if "classes" in data else f"{data['events']:,} events"
    )
    kinds = [kind for kind in ("weighted", "clustered") if data[kind]]
    if kinds:
        said.append(f"{' and '.join(kinds)} (worth about {data['effective_rows']:,.0f} plain rows)")
    if data.get("reverse") and document["kind"] != "comparison":
        said.append("with low scores risky")
    if data["dropped"]:
        said.append(f"{data['dropped']:,} more dropped as missing")
    if "policy" in data:
        said.append(f"under policy {data['policy']}")
    return ", ".join(said)


def cautions(document: Document) -> list[str]:
    """Documents of format version 1 have neither these nor notes."""
    return [caution["sentence"] for caution in document.get("cautions", ())]


def notes(document: Document) -> list[str]:
    return list(document["data"].get("notes", ()))


def flagging(reverse: bool | None) -> str:
    return f"A row is flagged when its score is at {'most' if reverse else 'least'} the threshold."


def answers(audit: Document) -> list[tuple[str, str]]:
    labels = {
        "verdict": "Verdict",
        "segments": "Segments",
        "periods": "Over time",
        "grades": "Grades",
        "classes": "Classes",
        "reading": "Map in use",
        "recalibration": "Recalibrate?",
        "threshold": "Threshold",
        "best_threshold": "Move it?" if audit.get("threshold") else "Threshold",
        "decisions": "Decisions",
    }
    found = [(label, audit[key]["sentence"]) for key, label in labels.items() if audit.get(key)]
    return found + [("Note", note) for note in notes(audit)]
