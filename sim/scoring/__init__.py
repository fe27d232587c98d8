"""From posts to opinions: score a simulated folder, or a log made elsewhere."""

from sim.scoring.folder import score_folder
from sim.scoring.labelled import Agreement, agreement, read_labelled
from sim.scoring.report import Report
from sim.scoring.texts import score_texts

__all__ = ["Agreement", "Report", "agreement", "read_labelled", "score_folder", "score_texts"]
