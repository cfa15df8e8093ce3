"""The impact of this version's model against the one that an earlier version reviewed, on this version's rows."""

from dataclasses import dataclass, replace

import numpy as np

from xaireport.analysis.pricing.book import Book
from xaireport.analysis.pricing.factors import RatedModel, linear_parts
from xaireport.analysis.pricing.impact import band_starts, impact
from xaireport.analysis.pricing.tabulation import beyond_reach, tabulated
from xaireport.analysis.pricing.writing import largest_error
from xaireport.archive.stored import Version
from xaireport.arrays import FloatArray
from xaireport.data.assembly import Needs, dataset_from
from xaireport.data.sample import Sample, Scored
from xaireport.engines.choice import engine_for
from xaireport.errors import InputError, NotRun, listing, log_fault, raise_if_fatal
from xaireport.evidence.document import Evidence
from xaireport.evidence.export import RatingForm
from xaireport.evidence.impact import VersionImpact
from xaireport.evidence.inputs import DataSummary, ModelFacts
from xaireport.evidence.labelling import labelled_results
from xaireport.evidence.scaling import ranks_only
from xaireport.models.base import Model, ModelContext
from xaireport.models.loading import adopt
from xaireport.pipeline.prepare import source_of
from xaireport.pipeline.run import steady_arithmetic
from xaireport.pipeline.steps.pricing import charged
from xaireport.pipeline.study import Request, Study
from xaireport.spec.models import ModelSpec

_REMEDY = "List that model in the settings and name it as report.incumbent."


@dataclass(frozen=True)
class EarlierModel:
    """Compares a finished audit with whichever version turns out to precede it. No stored code is ever run."""

    request: Request
    evidence: Evidence
    summary: DataSummary
    subject: Scored
    model: Model | None
    premium: FloatArray | None

    @classmethod
    def of(cls, request: Request, study: Study) -> "EarlierModel":
        """It keeps the rows and their predictions, and no code of the user's."""
        model, scored = study.entries[study.subject].model, study.scored(study.subject, study.book)
        model = model if model and linear_parts(model) and not model.takes_original_types else None
        return cls(replace(request, objects={}), study.evidence, study.data.summary, scored, model, charged(study))

    def __call__(self, version: Version) -> VersionImpact | None:
        """None if both versions review the same model."""
        own, theirs = (each.find(ModelFacts, model=each.subject) for each in (self.evidence, version.evidence))
        if not (own and theirs) or (own.digest and own.digest == theirs.digest and self._reads_alike(version)):
            return None
        try:
            with steady_arithmetic():
                return self._compared(version, theirs)
        except (NotRun, InputError) as reason:
            raise_if_fatal(reason)
            return VersionImpact(
                reason=" ".join(str(reason).replace(str(version.path), version.info.label).split())
            )
        except Exception as error:
            # The audit is finished, and must not be lost for a comparison that nobody asked for.
            raise_if_fatal(error)
            log_fault(error, "The impact since the previous version")
            return VersionImpact(reason=f"A fault in the software stopped it ({type(error).__name__}).")

    def _reads_alike(self, version: Version) -> bool:
        """Whether the subject's settings are the same: they can change what one file predicts."""
        own, theirs = (
            dict(each.settings.get("models") or {}).get(each.subject)  # type: ignore[arg-type]
            for each in (self.evidence, version.evidence)
        )
        return bool(own == theirs)

    def _compared(self, version: Version, facts: ModelFacts) -> VersionImpact | None:
        old = version.evidence
        summary, form = old.find(DataSummary), old.find(RatingForm, model=facts.model)
        if form and form == self.evidence.find(RatingForm, model=self.evidence.subject):
            return None
        if not summary or summary.outcome.unit != self.summary.outcome.unit:
            raise NotRun("The two versions predict different things.")
        if ranks_only(old) or ranks_only(self.evidence):
            raise NotRun("A score without a scaling only ranks.")
        models, error = [self.model], 0.0
        if path := version.model_file(facts.model):
            model = adopt(
                path,
                ModelSpec(),
                ModelContext(family=self.subject.sample.family, features=summary.features, monitoring=True),
            )
            rows = self._rows_with(model.features or summary.features, model.categorical_features())
            predicted = engine_for(model, rows).predict(rows.X, "response")
            models.append(model)
        elif form and not any(each.refusal for each in form.parts):
            headings = [heading for part in form.parts for heading in part.headings]
            as_levels = frozenset(each.name for each in headings if each.kind == "categorical")
            rows = self._rows_with(tuple(each.name for each in headings), as_levels)
            predicted, error = tabulated(form, rows), largest_error(form, as_sql=False)
            if beyond := beyond_reach(form, rows):
                raise NotRun(
                    f'{version.info.label} stores its model "{facts.model}" as a table, and some rows now lie '
                    f"beyond that table's range of {listing(beyond)}. {_REMEDY}"
                )
        else:
            raise NotRun(f'{version.info.label} does not store its model "{facts.model}". {_REMEDY}')
        return self._impact(
            version, rows, predicted, [each for each in models if each and linear_parts(each)], error
        )

    def _impact(
        self, version: Version, rows: Sample, predicted: FloatArray, glms: list[Model], error: float
    ) -> VersionImpact:
        if unrated := int((~np.isfinite(predicted)).sum()):
            raise NotRun(f"The earlier model gives no prediction for {unrated:,} of today's rows.")
        book = Book(rows)
        starts = band_starts([RatedModel(each, book) for each in glms])
        earlier, seed = Scored(version.info.label, rows, predicted), self.request.spec.report.seed
        found = impact(book, self.subject, earlier, self.summary.outcome, seed, starts, self.premium)
        # The manifest holds this, so it keeps only what the document shows, under the columns' labels.
        brief = found.brief.model_copy(
            update={"shown": found.shown[found.shown["feature"].isin(found.features[:6])]}
        )
        labelled = labelled_results(self.evidence.model_copy(update={"results": (brief,)}))
        return VersionImpact(impact=labelled[0], error=error)

    def _rows_with(self, names: tuple[str, ...], as_levels: frozenset[str]) -> Sample:
        """The book, read again with further features if the earlier model reads some that are no longer used."""
        book, spec = self.subject.sample, self.request.spec
        if not (dropped := [name for name in dict.fromkeys(names) if name not in book.schema.names]):
            return book
        source = source_of(self.request)
        if absent := [name for name in dropped if not source.has(name)]:
            raise NotRun(f"The earlier model reads {listing(absent)}, which the table no longer has.")
        data = spec.data.model_copy(update={"features": (*book.schema.names, *dropped)})
        levels = frozenset(each.name for each in book.schema if each.categorical) | as_levels.intersection(dropped)
        numbers = frozenset(each.name for each in book.schema if each.kind == "numeric")
        needs = Needs(categorical=levels, numeric=numbers)
        wider = dataset_from(spec.model_copy(update={"data": data}), source, self.summary.outcome, needs, (), False)
        if len(wider.whole) != len(book) or (
            self.request.frame is None and wider.summary.digest != self.summary.digest
        ):
            raise NotRun("The table changed while the audit ran.")
        return replace(book, schema=wider.whole.schema, X=wider.whole.X)
