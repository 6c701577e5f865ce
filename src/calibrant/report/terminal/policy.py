"""A policy, as `calibrant fit` reports it."""

from calibrant.documents import Document
from calibrant.report.numbers import span, with_span
from calibrant.report.text import paragraph


def policy_text(policy: Document, name: str) -> str:
    calibration, provenance = policy["map"], policy["provenance"]
    rows = provenance["data"].get("rows")
    fitted = f"fitted on {rows:,} rows" if rows else "derived without outcomes"
    lines = {"Map": f"{calibration['method']}, {fitted}. {calibration['note'] or ''}"}
    if "classes" in policy:
        rule = "likeliest" if policy["cost_matrix"] is None else "cheapest"
        lines["Decision"] = f"the {rule} of {len(policy['classes']):,} classes"
    else:
        sign = "<=" if policy["intake"]["reverse"] else ">="
        lines["Decision"] = (
            f"flag when the {policy['threshold_scale']} score {sign} {policy['threshold']}"
        )
    if choice := provenance.get("threshold_choice"):
        interval = choice["threshold"]
        lines["Interval"] = interval["reason"] if interval["low"] is None else span(interval)
        if choice["out_of_sample"]["value"] is not None:
            outcome = with_span(choice["out_of_sample"])
            lines["Out of sample"] = f"{policy['objective']['title']} {outcome}"
        if choice["cost_ratio"]["value"] is not None:
            lines["Cost ratio"] = with_span(choice["cost_ratio"], 2)
    elif "classes" not in policy and (limit := policy["objective"].get("limit")) is not None:
        lines["Limit"] = (
            f"The threshold is as given, and was not chosen to keep the limit of {limit:g}. "
            "An audit of the policy shows whether it does."
        )
    notes = [("Note", note) for note in provenance["data"].get("notes", ())]
    if dropped := provenance["data"].get("dropped"):
        notes.append(("Note", f"{dropped:,} more rows were dropped as missing."))
    body = (paragraph(text, f"  {label:<15}") for label, text in [*lines.items(), *notes])
    return "\n".join([paragraph(f"Wrote policy {policy['checksum']} to {name}"), *body])
