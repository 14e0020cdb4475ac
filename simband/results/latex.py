"""The summary as a LaTeX table that needs no package."""

from simband.results.data import ResultsData
from simband.results.tables import interval, number

_WORDS = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}
_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"\\text{word}{{}}" for sign, word in _WORDS.items()}
    | {"\n": " "}
)


def table(results: ResultsData) -> str:
    summary = results.summary()
    has_regret = "none" not in set(summary.regret_kind)
    value, ends = ("regret", "") if has_regret else ("mean_loss", "mean_loss_")
    heading = (
        " or ".join(sorted(set(summary.regret_kind))) + " regret" if has_regret else "mean loss"
    )

    def line(*cells: object) -> str:  # in braces, so that "[" or "*" is no argument of \\
        return " & ".join(f"{{{str(cell).translate(_ESCAPES)}}}" for cell in cells) + r" \\"

    # Columns that never change would only make the table too wide for the page.
    keys = summary.index.to_frame(index=False)
    keys = keys[[name for name in keys if name == "learner" or keys[name].nunique() > 1]]
    own = list(summary.loc[:, "regret_kind":"mean_loss"])[1:-1][:4] if len(results) == 1 else []
    rows = [
        line(
            *key,
            number(row[value]),
            interval(row[ends + "ci_low"], row[ends + "ci_high"]),
            *map(number, row[own]),
        )
        for key, (_, row) in zip(keys.itertuples(index=False), summary.iterrows(), strict=True)
    ]
    start = r"\begin{tabular}{" + "l" * keys.shape[1] + "r" * (2 + len(own)) + "}"
    header = line(*keys, heading, "95% interval", *(name.replace("_", " ") for name in own))
    return "\n".join([start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])
