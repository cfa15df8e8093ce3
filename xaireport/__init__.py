"""Model-governance reports: validate, explain, document and monitor predictive models."""

from importlib import import_module
from typing import TYPE_CHECKING

from xaireport.errors import InputError, NotRun

if TYPE_CHECKING:
    from xaireport.api.advice import improve_glm
    from xaireport.api.explainer import Explainer
    from xaireport.api.export import export_glm
    from xaireport.api.monitor import monitor, monitor_periods
    from xaireport.api.pack import pack
    from xaireport.api.report import Report, audit
    from xaireport.api.revise import revise
    from xaireport.evidence.findings import Finding
    from xaireport.models.loading import load_model

__version__ = "0.1.0"
__all__ = [
    "Explainer",
    "Finding",
    "InputError",
    "NotRun",
    "Report",
    "audit",
    "export_glm",
    "improve_glm",
    "load_model",
    "monitor",
    "monitor_periods",
    "pack",
    "revise",
]

# Imported on first use, so that the command line starts at once and rendering needs no modelling library.
_HOMES = {
    "Explainer": "api.explainer",
    "Finding": "evidence.findings",
    "Report": "api.report",
    "audit": "api.report",
    "export_glm": "api.export",
    "improve_glm": "api.advice",
    "monitor": "api.monitor",
    "monitor_periods": "api.monitor",
    "pack": "api.pack",
    "revise": "api.revise",
    "load_model": "models.loading",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'xaireport' has no attribute {name!r}")
    return getattr(import_module(f"xaireport.{_HOMES[name]}"), name)
