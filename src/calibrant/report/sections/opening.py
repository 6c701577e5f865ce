"""How a report opens: its subject, the rows behind it, and the answers."""

from calibrant.documents import Document


def heading(document: Document) -> str:
    return f"{subject(document)}: {facts(document)}"


def subject(document: Document) -> str:
    data = document["data"]
    said = "Comparison" if document["kind"] == "comparison" else "Audit"
    scores = data.get("columns", {}).get("scores", ())
    said += f" of {scores[0]}" if len(scores) == 1 else ""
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
    if data["dropped"]:
        said.append(f"{data['dropped']:,} more dropped as missing")
    if "policy" in data:
        said.append(f"under policy {data['policy']}")
    return ", ".join(said)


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
    return [(label, audit[key]["sentence"]) for key, label in labels.items() if audit.get(key)]
