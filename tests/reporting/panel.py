"""The page, as a user works it."""

import re
from dataclasses import dataclass
from pathlib import Path


def number_in(text):
    return int(re.search(r"\d[\d,]*", text)[0].replace(",", ""))


@dataclass
class Panel:
    page: object

    def text(self, element):
        return self.page.text_content(f"#{element}")

    @property
    def covered(self):
        return number_in(self.text("covered"))

    @property
    def open_units(self):
        return self.page.eval_on_selector_all("#units input:enabled", "all => all.map(box => box.value)")

    @property
    def gains(self):
        pairs = "all => all.map(b => [b.parentNode.control.value, b.textContent])"
        return {
            unit: number_in(gain) for unit, gain in self.page.eval_on_selector_all("#units b", pairs) if gain
        }

    @property
    def rows(self):
        cells = "all => all.map(row => [...row.cells].map(cell => cell.textContent))"
        return self.page.eval_on_selector_all("#model-table tbody tr", cells)

    @property
    def overflows(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")

    @property
    def ticked(self):
        return self.page.eval_on_selector_all(
            "#units input:checked:enabled", "all => all.map(box => box.value)"
        )

    @property
    def focused(self):
        return self.page.evaluate(
            "(it => it.type === 'checkbox' ? `${it.value} box` : it.id || it.textContent)"
            "(document.activeElement)"
        )

    def start_from(self, name):
        self.page.select_option("#start", label=name)

    def select(self, units):
        """Leaves just these ticked, in one call, as there may be hundreds."""
        self.page.evaluate(
            """wanted => {
                document.getElementById("clear").click();
                for (const box of document.querySelectorAll("#units input"))
                    if (wanted.includes(box.value) && !box.checked) box.click();
            }""",
            list(units),
        )

    def export(self):
        with self.page.expect_download() as download:
            self.page.click("#export")
        download.value.save_as(path := Path(download.value.suggested_filename).absolute())
        return path
