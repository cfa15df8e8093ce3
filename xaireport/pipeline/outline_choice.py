"""What the settings ask of the outline, for an audit and for a monitoring report, and what is wrong with that."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from xaireport.errors import suggestion
from xaireport.evidence.sections import Outline
from xaireport.render.outlines import house_outline, outline
from xaireport.spec.audit import Spec

_KINDS = ("audit", "monitoring")


class Choice:
    """One kind of report's `outline`, and the keys that it can show (`known`) and does show (`shown`).

    `own` are the keys of the user's sections. One settings file serves both kinds: report.outline orders a
    monitoring report only if it names a section that audits lack. Otherwise that has the standard outline, with the
    user's sections in the same places.
    """

    def __init__(self, spec: Spec, kind: str, overrides: Mapping[str, bytes]) -> None:
        standard = {each: outline(each) for each in _KINDS}
        houses = {each: house_outline(standard[each], each, overrides) for each in _KINDS}
        self.house, self.front = houses[kind], standard[kind][0].key
        self.products = {section.key for each in _KINDS for section in standard[each]}
        self.house_titles = {each.key: each.title for each in self.house}
        self.own = [key for key in spec.sections if key not in self.products]
        keys = {each: {section.key for section in (*standard[each], *houses[each])} for each in _KINDS}
        self.known = [*dict.fromkeys(each.key for each in (*standard[kind], *self.house)), *self.own]

        is_apart = kind == "monitoring" and (spec.monitoring.outline or spec.monitoring.appendices)
        table = spec.monitoring if is_apart else spec.report
        named = set(table.outline) - set(self.own)
        only = {each: named - keys[other] for each, other in zip(_KINDS, reversed(_KINDS), strict=True)}
        is_meant = is_apart or only[kind] or (kind == "audit" and not only["monitoring"])
        listed = self._among_known(table.outline) if is_meant else ()
        appendices = self._among_known(table.appendices)
        if not is_meant:
            appendices = tuple(key for key in appendices if key in self.own)
        self.outline = Outline(
            listed=listed or ((self.front,) if is_meant and table.outline else ()),
            appendices=appendices,
            after={} if listed else self._places(table.outline or self.own),
            titles={
                key: each.title.strip()
                for key, each in spec.sections.items()
                if each.title and each.title.strip() and key in self.products and key in self.known
            },
        )
        body = self.outline.listed or (*self.house_titles, *self.outline.after)
        self.shown = {self.front, *body, *appendices}

    def _among_known(self, keys: Collection[str]) -> tuple[str, ...]:
        return tuple(key for key in keys if key in self.known)

    def _places(self, order: Collection[str]) -> dict[str, str | None]:
        """For each of the user's sections in `order`, the section before it."""
        keys = self._among_known(order)
        return {key: before for before, key in zip((None, *keys), keys, strict=False) if key in self.own}


def outline_problems(spec: Spec, overrides: Mapping[str, bytes], stored: Collection[str]) -> list[str]:
    """A sentence for each unknown section, and for everything written that no report would print.

    The sections named in `stored` have their content already.
    """
    audit, monitoring = (Choice(spec, kind, overrides) for kind in _KINDS)
    known = [*dict.fromkeys((*audit.known, *monitoring.known))]
    problems = [
        *_order_problems("report.outline", spec.report.outline, spec.report.appendices, known, audit, monitoring),
        *_order_problems(
            "monitoring.outline", spec.monitoring.outline, spec.monitoring.appendices, monitoring.known, monitoring
        ),
        *_section_problems(spec, overrides, stored, audit, monitoring),
        *_commentary_problems(
            "monitoring.commentary", spec.monitoring.commentary, monitoring.known, monitoring.shown
        ),
    ]
    # A section that both kinds have is commented on for the audit's sake, unless the outline is not the audit's.
    shown = audit.shown | {key for key in monitoring.shown if key not in audit.known or key in audit.own}
    problems += _commentary_problems("commentary", spec.commentary, known, shown)
    for kind, choice in zip(_KINDS, (audit, monitoring), strict=True):
        if (name := f"outlines/{kind}.toml") in overrides:
            keys = [each.key for each in choice.house]
            usable = [*choice.own, *(each.key for each in outline(kind))]
            usable += [each.key for each in choice.house if each.template in overrides]
            problems += _order_problems(name, keys, (), usable, choice)
    return problems


def _order_problems(
    setting: str, body: Collection[str], appendices: Collection[str], known: Collection[str], *choices: Choice
) -> Iterator[str]:
    fronts = [each.front for each in choices]
    later = [key for key in body if key not in fronts][:1]
    for key, count in Counter((*body, *appendices)).items():
        where = setting.replace(".outline", ".appendices") if key in appendices else setting
        if key not in known:
            yield f'{where}: there is no section "{key}". {suggestion(key, known)} Yours go under [sections].'
        elif count > 1:
            yield f'{where}: "{key}" is listed {count} times. Keep one.'
        elif key in fronts and (key in appendices or (later and [*body].index(key) > [*body].index(later[0]))):
            yield f'{where}: "{key}" is page one, which carries the signatures. Put it first in the outline.'


def _section_problems(
    spec: Spec, overrides: Mapping[str, bytes], stored: Collection[str], audit: Choice, monitoring: Choice
) -> Iterator[str]:
    for key, section in spec.sections.items():
        if key == "contents" or (key in audit.products and section.sources):
            yield (
                f'sections.{key}: the product has a section "{key}", of which you can change only the title. Use '
                "another key for your own, or add your words under [commentary]."
            )
        elif key not in audit.shown | monitoring.shown:
            yield f"sections.{key} would not be printed, as the outline lacks it. List it, or remove it."
        elif key in audit.own and not (section.sources or key in stored or f"sections/{key}.html" in overrides):
            yield f'sections.{key} has no content. Give it a "file" or a "text".'


def _commentary_problems(
    setting: str, texts: Mapping[str, str], known: Collection[str], shown: Collection[str]
) -> Iterator[str]:
    for key, text in texts.items():
        if key not in known:
            yield f'{setting}.{key}: the document has no section "{key}". {suggestion(key, known)}'
        elif text.strip() and key not in shown:
            yield f'{setting}.{key} would not be printed, as the outline lacks "{key}". List it, or move this.'
