"""Ready settings for editors. Each module has `FILE`, `folders`, `settings` and `USAGE`."""

from pathlib import Path


def fill(template: str, **variables: object) -> str:
    import jinja2

    text = Path(__file__).with_name(template).read_text("utf-8")
    escapes = template.endswith(".xml.jinja")
    return jinja2.Template(text, autoescape=escapes, keep_trailing_newline=True).render(variables)
